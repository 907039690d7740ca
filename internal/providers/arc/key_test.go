package arc

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"math/big"
	"regexp"
	"strings"
	"testing"

	"github.com/aksle-dev/aksle/internal/pki"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func armoured(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

func encoded[T string | []byte](content T) string {
	return base64.StdEncoding.EncodeToString([]byte(content))
}

func TestPublicKeyAsUsersProduceIt(t *testing.T) {
	key, template := must(rsa.GenerateKey(rand.Reader, 2048)), &x509.Certificate{SerialNumber: big.NewInt(1)}
	for kind, der := range map[string][]byte{
		"RSA PUBLIC KEY": x509.MarshalPKCS1PublicKey(&key.PublicKey),
		"PUBLIC KEY":     must(x509.MarshalPKIXPublicKey(&key.PublicKey)),
		"CERTIFICATE":    must(x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)),
	} {
		file := armoured(kind, der)
		windowsFile := byteOrderMark + strings.ReplaceAll(file, "\n", "\r\n")
		for form, text := range map[string]string{
			"base64":                  encoded(der),
			"unpadded base64":         strings.TrimRight(encoded(der), "="),
			"wrapped base64":          byteOrderMark + regexp.MustCompile(`.{76}`).ReplaceAllString(encoded(der), "$0\r\n") + "\r\n",
			"base64 of PEM":           encoded(file),
			"base64 of Windows' PEM":  encoded(windowsFile),
			"PEM after a description": encoded("subject=CN=edge\n" + file),
			"PEM":                     file,
			"Windows' PEM":            windowsFile,
		} {
			if parsed, err := ParsePublicKey(text); err != nil || !parsed.Equal(&key.PublicKey) {
				t.Errorf("%s as %s is not the key: %v", kind, form, err)
			}
		}
	}
}

func TestUnusableKeysNameTheCause(t *testing.T) {
	key := must(rsa.GenerateKey(rand.Reader, 1024))
	public, private := x509.MarshalPKCS1PublicKey(&key.PublicKey), x509.MarshalPKCS1PrivateKey(key)
	huge := &rsa.PublicKey{N: new(big.Int).Lsh(key.N, 8000), E: key.E}
	for _, c := range []struct{ text, cause string }{
		{"not base64!", "not base64"},
		{encoded("some text"), "neither a public key"},
		{encoded(public[:50]), "neither a public key"},
		{armoured("RSA PUBLIC KEY", public)[:100], "cut short"},
		{encoded(public), "1024 bits"},
		{encoded(x509.MarshalPKCS1PublicKey(huge)), "9024 bits"},
		{encoded(must(pki.NewAuthority("elliptic")).Cert), "not an RSA one"},
		{encoded(private), "private key"},
		{encoded(must(x509.MarshalPKCS8PrivateKey(key))), "private key"},
		{encoded(armoured("RSA PUBLIC KEY", public) + armoured("RSA PRIVATE KEY", private)), "private key"},
	} {
		if _, err := ParsePublicKey(c.text); err == nil || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("%.30q: want an error with %q, got %v", c.text, c.cause, err)
		}
	}
}
