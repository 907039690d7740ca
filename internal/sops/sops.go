// Package sops decrypts what SOPS has encrypted, with age or OpenPGP keys. SOPS's own library would link every cloud's SDK.
//
// Each value is authenticated with its path. The code over the whole document is not checked, as in Flux, where
// kustomize has changed the document by then.
package sops

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Placeholder stands for a text whose key is in a cloud's key service.
const Placeholder = "aksle-placeholder"

var encryptedValue = regexp.MustCompile(`^ENC\[AES256_GCM,data:(.*),iv:(.+),tag:(.+),type:(.+)\]`)

// Decrypter decrypts the documents of one build.
type Decrypter struct {
	Keys Keys
	// Placeholders counts the values that could not be had.
	Placeholders int
	// Plain lists the texts that were decrypted, so that they can be kept out of messages.
	Plain []string
}

// IsEncrypted reports whether SOPS has written a document.
func IsEncrypted(document map[string]any) bool {
	section, _ := document["sops"].(map[string]any)
	return section["mac"] != nil
}

// Document decrypts in place, and removes the field sops.
func (d *Decrypter) Document(document map[string]any) error {
	var m metadata
	data, err := json.Marshal(document["sops"])
	if err != nil || json.Unmarshal(data, &m) != nil {
		return errors.New("its field sops is not as SOPS writes it")
	}
	key, err := d.Keys.open(m)
	if err != nil && !errors.Is(err, errOutOfReach) {
		return err
	}
	delete(document, "sops")
	w := walk{Decrypter: d, key: key, isSecret: document["kind"] == "Secret"}
	_, err = w.value(document, nil)
	return err
}

// walk is the decryption of one document. Without a key, it gives placeholders.
type walk struct {
	*Decrypter
	key      []byte
	isSecret bool
}

// value takes the names that lead to the value. The items of a list have the list's.
func (w walk) value(value any, names []string) (_ any, err error) {
	switch value := value.(type) {
	case map[string]any:
		for name, item := range value {
			if value[name], err = w.value(item, append(names, name)); err != nil {
				return nil, err
			}
		}
	case []any:
		// A comment between a list's items is stored as an item.
		value = slices.DeleteFunc(value, func(item any) bool {
			text, _ := item.(string)
			return encryptedValue.MatchString(text) && strings.HasSuffix(text, ",type:comment]")
		})
		for i, item := range value {
			if value[i], err = w.value(item, names); err != nil {
				return nil, err
			}
		}
		return value, nil
	case string:
		if parts := encryptedValue.FindStringSubmatch(value); parts != nil {
			return w.leaf(parts[1:4], parts[4], names)
		}
	}
	return value, nil
}

func (w walk) leaf(sealed []string, kind string, names []string) (any, error) {
	if w.key == nil {
		w.Placeholders++
		return w.placeholder(kind, names), nil
	}
	text, err := unseal(w.key, sealed, strings.Join(names, ":")+":")
	if err != nil {
		return nil, fmt.Errorf("the value of %s has been changed or moved since it was encrypted", strings.Join(names, "."))
	}
	var value any = text
	switch kind {
	case "int":
		value, err = strconv.ParseInt(text, 10, 64)
	case "float":
		value, err = strconv.ParseFloat(text, 64)
	case "bool":
		value, err = strconv.ParseBool(text)
	default:
		w.Plain = append(w.Plain, text)
	}
	if err != nil {
		// The type is not authenticated, and the parser's message would quote the value.
		return nil, fmt.Errorf("the value of %s is not of its stated type", strings.Join(names, "."))
	}
	return value, nil
}

func unseal(key []byte, sealed []string, place string) (string, error) {
	var parts [3][]byte
	for i, text := range sealed {
		var err error
		if parts[i], err = base64.StdEncoding.DecodeString(text); err != nil {
			return "", err
		}
	}
	data, nonce, tag := parts[0], parts[1], parts[2]
	block, err := aes.NewCipher(key)
	if err != nil {
		return "", err
	}
	gcm, err := cipher.NewGCMWithNonceSize(block, len(nonce))
	if err != nil {
		return "", err
	}
	plain, err := gcm.Open(nil, nonce, append(data, tag...), []byte(place))
	return string(plain), err
}

// placeholder has the form that those who read the value will check for.
func (w walk) placeholder(kind string, names []string) any {
	switch kind {
	case "int", "float":
		return int64(0)
	case "bool":
		return false
	}
	text := Placeholder
	switch name := names[len(names)-1]; {
	case strings.HasSuffix(name, "json"), name == ".dockercfg":
		text = `{"` + Placeholder + `": true}`
	case strings.HasSuffix(name, ".yaml"), strings.HasSuffix(name, ".yml"):
		text = "{} # " + Placeholder
	}
	if w.isSecret && names[0] == "data" {
		return base64.StdEncoding.EncodeToString([]byte(text))
	}
	return text
}
