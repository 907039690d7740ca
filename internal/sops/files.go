package sops

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"

	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/aksle-dev/aksle/internal/plaintext"
)

// File decrypts a whole file: YAML, JSON, dotenv, or any other as SOPS wraps it. One that is not encrypted is returned as it is.
func (d *Decrypter) File(name string, content []byte) ([]byte, error) {
	if !bytes.Contains(content, []byte("ENC[AES256_GCM,")) {
		return content, nil
	}
	clean := plaintext.Clean(content)
	if bytes.Contains(clean, []byte("\nsops_mac=ENC[")) {
		return d.dotenv(string(clean))
	}
	if bytes.Contains(clean, []byte("\n[sops]\n")) {
		return nil, errors.New("it is an encrypted INI file, which is not supported")
	}
	var plain [][]byte
	for _, text := range documentBreak.Split(string(clean), -1) {
		var document map[string]any
		if err := utilyaml.Unmarshal([]byte(text), &document); err == nil && document == nil {
			continue
		}
		if !IsEncrypted(document) {
			return content, nil
		}
		if err := d.Document(document); err != nil {
			return nil, err
		}
		data, err := encode(name, document, clean[0] == '{')
		if err != nil {
			return nil, err
		}
		plain = append(plain, data)
	}
	return bytes.Join(plain, []byte("---\n")), nil
}

var documentBreak = regexp.MustCompile(`(?m)^---\n`)

func encode(name string, document map[string]any, wasJSON bool) ([]byte, error) {
	if wrapped, isText := document["data"].(string); wasJSON && isText && len(document) == 1 && path.Ext(name) != ".json" {
		return []byte(wrapped), nil
	}
	if wasJSON {
		return json.Marshal(document)
	}
	return yaml.Marshal(document)
}

// flatRecipient matches a recipient's key as a dotenv file spells it, such as sops_age__list_0__map_enc.
var flatRecipient = regexp.MustCompile(`^sops_(?:key_groups__list_0__map_)?(\w+?)__list_\d+__map_enc$`)

func (d *Decrypter) dotenv(content string) ([]byte, error) {
	document, readers := map[string]any{}, map[string][]recipient{}
	var names []string
	for line := range strings.Lines(content) {
		name, value, isVariable := strings.Cut(strings.TrimSuffix(line, "\n"), "=")
		value = strings.ReplaceAll(value, `\n`, "\n")
		if parts := flatRecipient.FindStringSubmatch(name); parts != nil {
			readers[parts[1]] = append(readers[parts[1]], recipient{value})
		} else if isVariable && !strings.HasPrefix(name, "sops_") && !strings.HasPrefix(name, "#") {
			document[name], names = value, append(names, name)
		}
	}
	document["sops"] = readers
	if err := d.Document(document); err != nil {
		return nil, err
	}
	var plain []byte
	for _, name := range names {
		plain = fmt.Appendf(plain, "%s=%s\n", name, strings.ReplaceAll(fmt.Sprint(document[name]), "\n", `\n`))
	}
	return plain, nil
}
