package kustomize

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	ssautils "github.com/fluxcd/pkg/ssa/utils"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/aksle-dev/aksle/internal/sops"
)

// PlaceholderAnnotation marks an object in which values that could not be decrypted have been replaced.
const PlaceholderAnnotation = "aksle.dev/placeholder"

// decryptAll decrypts whole objects, and the files that Secrets hold.
func (fs *sandbox) decryptAll(objects []*unstructured.Unstructured) error {
	for _, object := range objects {
		subject := ssautils.FmtUnstructured(object)
		if fs.decrypter == nil {
			// Other kinds may be meant for an operator that decrypts them.
			if ssautils.IsSecret(object) && sops.IsEncrypted(object.Object) {
				return fmt.Errorf("%s is encrypted with SOPS, and the Kustomization has no spec.decryption", subject)
			}
			continue
		}
		before := fs.decrypter.Placeholders
		if err := fs.decrypt(object); err != nil {
			return fmt.Errorf("decrypt %s: %w", subject, err)
		}
		// A generator's files and a patch were decrypted as they were read.
		if fs.decrypter.Placeholders > before || before > 0 && holdsPlaceholder(object.Object) {
			ssautils.SetCommonMetadata([]*unstructured.Unstructured{object}, nil, map[string]string{PlaceholderAnnotation: "true"})
		}
	}
	return nil
}

func (fs *sandbox) decrypt(object *unstructured.Unstructured) error {
	if sops.IsEncrypted(object.Object) {
		if strings.HasPrefix(object.GetKind(), "ENC[") || strings.HasPrefix(object.GetName(), "ENC[") {
			return errors.New("its kind and metadata are encrypted, which Flux refuses; use --encrypted-regex '^(data|stringData)$'")
		}
		return fs.decrypter.Document(object.Object)
	}
	if !ssautils.IsSecret(object) {
		return nil
	}
	data, _ := object.Object["data"].(map[string]any)
	for name, value := range data {
		content, err := base64.StdEncoding.DecodeString(fmt.Sprint(value))
		if err != nil {
			continue // The API server will say so.
		}
		plain, err := fs.decrypter.File(name, content)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		if !bytes.Equal(plain, content) {
			data[name] = base64.StdEncoding.EncodeToString(plain)
		}
	}
	return nil
}

func holdsPlaceholder(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		return slices.ContainsFunc(slices.Collect(maps.Values(value)), holdsPlaceholder)
	case []any:
		return slices.ContainsFunc(value, holdsPlaceholder)
	case string:
		decoded, _ := base64.StdEncoding.DecodeString(value) // Most texts are not base64.
		return strings.Contains(value+string(decoded), sops.Placeholder)
	}
	return false
}
