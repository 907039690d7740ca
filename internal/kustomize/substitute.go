package kustomize

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/fluxcd/pkg/envsubst"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

const substituteKey = "kustomize.toolkit.fluxcd.io/substitute"

var variableName = regexp.MustCompile(`^[_[:alpha:]][_[:alnum:]]*$`)

// substituteAll replaces ${name} in each object that has not opted out. A name
// with no value becomes empty, unless strict; the host's environment is never consulted.
func substituteAll(objects []*unstructured.Unstructured, variables map[string]string, strict bool) error {
	for name := range variables {
		if !variableName.MatchString(name) {
			return fmt.Errorf("variable name %q must be letters, digits and underscores", name)
		}
	}
	for _, object := range objects {
		if object.GetLabels()[substituteKey] == "disabled" || object.GetAnnotations()[substituteKey] == "disabled" {
			continue
		}
		subject := object.GetKind() + " " + object.GetName()
		if err := substitute(object, variables, strict); err != nil {
			return fmt.Errorf("substitute variables in %s: %w", subject, err)
		}
	}
	return nil
}

func substitute(object *unstructured.Unstructured, variables map[string]string, strict bool) error {
	template, err := yaml.Marshal(object.Object)
	if err != nil {
		return err
	}
	text, err := envsubst.Eval(string(template), func(name string) (string, bool) {
		value, given := variables[name]
		return strings.ReplaceAll(value, "\n", ""), given || !strict
	})
	if err != nil {
		return err
	}
	data, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		return err
	}
	return object.UnmarshalJSON(data)
}
