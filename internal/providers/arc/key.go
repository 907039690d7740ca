package arc

import (
	"bytes"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"
)

const (
	minKeyBits    = 2048
	maxKeyBits    = 8192
	byteOrderMark = "\ufeff"
)

var errPrivateKey = errors.New("it holds a private key, which must stay with the agent; send only the public half")

// ParsePublicKey reads an agent's key: PKCS #1, PKIX or a certificate, as PEM or as base64 of DER or PEM.
func ParsePublicKey(text string) (*rsa.PublicKey, error) {
	der, err := unwrap(text)
	if err != nil {
		return nil, err
	}
	parsed, err := parseDER(der)
	if err != nil {
		return nil, err
	}
	key, isRSA := parsed.(*rsa.PublicKey)
	if !isRSA {
		return nil, errors.New("it is a public key, but not an RSA one")
	}
	if bits := key.N.BitLen(); bits < minKeyBits || bits > maxKeyBits {
		return nil, fmt.Errorf("it has %d bits, and must have %d to %d", bits, minKeyBits, maxKeyBits)
	}
	return key, nil
}

func unwrap(text string) (der []byte, err error) {
	const armour = "-----BEGIN "
	text = strings.TrimPrefix(text, byteOrderMark)
	content := []byte(text)
	if !strings.Contains(text, armour) {
		if content, err = base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.Join(strings.Fields(text), ""), "=")); err != nil {
			return nil, errors.New("it is not base64")
		}
	}
	// The field is echoed to every reader, so a private key anywhere in it is refused.
	if bytes.Contains(content, []byte("PRIVATE KEY-----")) {
		return nil, errPrivateKey
	}
	start := bytes.Index(content, []byte(armour))
	if start < 0 {
		return content, nil
	}
	block, _ := pem.Decode(content[start:])
	if block == nil {
		return nil, errors.New("its PEM is damaged or cut short")
	}
	return block.Bytes, nil
}

func parseDER(der []byte) (any, error) {
	if _, err := x509.ParsePKCS1PrivateKey(der); err == nil {
		return nil, errPrivateKey
	}
	if _, err := x509.ParsePKCS8PrivateKey(der); err == nil {
		return nil, errPrivateKey
	}
	if key, err := x509.ParsePKCS1PublicKey(der); err == nil {
		return key, nil
	}
	if key, err := x509.ParsePKIXPublicKey(der); err == nil {
		return key, nil
	}
	if certificate, err := x509.ParseCertificate(der); err == nil {
		return certificate.PublicKey, nil
	}
	return nil, errors.New("it is neither a public key (PKCS #1 or PKIX) nor a certificate")
}
