package extension

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/strvals"
	"sigs.k8s.io/yaml"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
	"github.com/aksle-dev/aksle/internal/plaintext"
	"github.com/aksle-dev/aksle/internal/providers/kubeconfiguration/oncluster"
	"github.com/aksle-dev/aksle/internal/source"
)

// typed matches the settings that become booleans and integers. Any other text stays as it is.
var typed = regexp.MustCompile(`^(true|false|0|-?[1-9]\d{0,14})$`)

// valuesOf turns an extension's settings into Helm values. Names are paths, as in Helm's --set.
func valuesOf(body arm.Doc) (map[string]any, error) {
	values := map[string]any{}
	escape := strings.NewReplacer(`\`, `\\`, `,`, `\,`, `{`, `\{`)
	for _, field := range []string{settings, oncluster.ProtectedSettings} {
		given := body.TextMap(field)
		for _, name := range slices.Sorted(maps.Keys(given)) {
			parse := strvals.ParseIntoString
			if field == settings && typed.MatchString(given[name]) {
				parse = strvals.ParseInto
			}
			if name == "" || strings.ContainsAny(name, "=,") || strings.HasSuffix(name, `\`) ||
				parse(name+"="+escape.Replace(given[name]), values) != nil {
				return nil, oncluster.Invalid.Refuse(field,
					"The setting %q must be a path such as image.tag or hosts[0], and not lie within another setting.", name)
			}
		}
	}
	return values, nil
}

// addAzureValues tells a chart where it runs and as whom, if its own values have a place for that.
func addAzureValues(values map[string]any, chart source.Tree, extension *resource.Record) {
	var defaults map[string]any
	if yaml.Unmarshal(plaintext.Clean(chart["values.yaml"]), &defaults) != nil {
		return // Helm will report it.
	}
	if _, wanted := defaults["Azure"]; !wanted {
		return
	}
	arc, aks := extension.Body.Object("identity"), extension.Body.Object(aksIdentity)
	identity := func(field string) string { return cmp.Or(aks.Text(field), arc.Text(field)) }
	given, _ := values["Azure"].(map[string]any)
	values["Azure"] = loader.MergeMaps(given, map[string]any{
		"Cluster":   map[string]any{"ResourceId": string(extension.ID.Parent())},
		"Extension": map[string]any{"ResourceId": string(extension.ID), "Name": extension.ID.Name()},
		"Identity":  map[string]any{"PrincipalId": identity("principalId"), "TenantId": identity("tenantId"), "ClientId": identity("clientId")},
	})
}
