package sops

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"filippo.io/age"
	"filippo.io/age/armor"
	"github.com/ProtonMail/go-crypto/openpgp"
	pgparmor "github.com/ProtonMail/go-crypto/openpgp/armor"

	"github.com/aksle-dev/aksle/internal/plaintext"
)

// Keys are the private keys of a decryption Secret.
type Keys struct {
	age []age.Identity
	pgp openpgp.EntityList
}

// ParseKeys reads the entries of a Secret as Flux does: by the endings .agekey and .asc.
func ParseKeys(secret map[string]string) (Keys, error) {
	var keys Keys
	for _, name := range slices.Sorted(maps.Keys(secret)) {
		content := bytes.NewReader(plaintext.Clean([]byte(secret[name])))
		// The parsers' messages could quote a key.
		switch path.Ext(name) {
		case ".agekey":
			identities, err := age.ParseIdentities(content)
			if err != nil {
				return keys, fmt.Errorf("%s is not an age key, which begins with AGE-SECRET-KEY-", name)
			}
			keys.age = append(keys.age, identities...)
		case ".asc":
			entities, err := openpgp.ReadArmoredKeyRing(content)
			if err != nil {
				return keys, fmt.Errorf("%s is not an armoured OpenPGP key", name)
			}
			keys.pgp = append(keys.pgp, entities...)
		}
	}
	return keys, nil
}

// recipient is the document's own key, encrypted for one reader.
type recipient struct {
	Enc string `json:"enc"`
}

// recipients are the readers of a document.
type recipients struct {
	Age     []recipient `json:"age"`
	PGP     []recipient `json:"pgp"`
	AzureKV []recipient `json:"azure_kv"`
	KMS     []recipient `json:"kms"`
	GCPKMS  []recipient `json:"gcp_kms"`
	Vault   []recipient `json:"hc_vault"`
}

// metadata is the part of a document's field sops that decryption needs.
type metadata struct {
	recipients
	KeyGroups []recipients `json:"key_groups"`
}

// errOutOfReach says that a document's key lies with a service that the cluster would ask as itself.
var errOutOfReach = errors.New("the key is in a cloud's key service")

// open returns the key of a document's values.
func (k Keys) open(m metadata) ([]byte, error) {
	if len(m.KeyGroups) > 1 {
		if slices.ContainsFunc(m.KeyGroups, recipients.inCloud) {
			return nil, errOutOfReach
		}
		return nil, errors.New("its key is split over several key groups, which is not supported")
	}
	readers := append(m.KeyGroups, m.recipients)[0]
	for _, r := range readers.Age {
		if plain, err := age.Decrypt(armor.NewReader(strings.NewReader(r.Enc)), k.age...); err == nil {
			return readKey(plain)
		}
	}
	for _, r := range readers.PGP {
		if block, err := pgparmor.Decode(strings.NewReader(r.Enc)); err == nil {
			if message, err := openpgp.ReadMessage(block.Body, k.pgp, nil, nil); err == nil {
				return readKey(message.UnverifiedBody)
			}
		}
	}
	if readers.inCloud() {
		return nil, errOutOfReach
	}
	return nil, errors.New("none of the keys in the Secret of spec.decryption opens it")
}

func (r recipients) inCloud() bool { return len(r.AzureKV)+len(r.KMS)+len(r.GCPKMS)+len(r.Vault) > 0 }

func readKey(plain io.Reader) ([]byte, error) {
	key := make([]byte, 32)
	_, err := io.ReadFull(plain, key)
	return key, err
}
