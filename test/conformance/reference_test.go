//go:build conformance

package conformance

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/test/admission"
	h "github.com/aksle-dev/aksle/test/harness"
	"github.com/aksle-dev/aksle/test/reference"
)

const definitionFile = "reference/aks-2020-01-01.openapi.json"

// definition is the OpenAPI document of AKS 2020-01-01.
type definition struct{ arm.Doc }

func readDefinition(t *testing.T) definition {
	return definition{h.Must(arm.ParseDoc(material(t, definitionFile)))}
}

// resolve follows references, and the allOf with which the document wraps them.
func (d definition) resolve(schema arm.Doc) arm.Doc {
	if all := schema.Objects("allOf"); len(all) > 0 {
		return d.resolve(all[0])
	}
	if ref := schema.Text("$ref"); ref != "" {
		return d.resolve(d.Object("components.schemas").Object(arm.ID(ref).Name()))
	}
	return schema
}

// closedSchemas loads the document for validation. A field beyond a schema counts as a departure from it.
func closedSchemas(t *testing.T) *openapi3.T {
	document := h.Must(openapi3.NewLoader().LoadFromData(material(t, definitionFile)))
	var closeAll func(*openapi3.SchemaRef)
	closeAll = func(ref *openapi3.SchemaRef) {
		schema := ref.Value
		if len(schema.Properties) == 0 || schema.AdditionalProperties.Has != nil || schema.AdditionalProperties.Schema != nil {
			return
		}
		schema.WithoutAdditionalProperties()
		for _, field := range schema.Properties {
			closeAll(field)
		}
	}
	for _, schema := range document.Components.Schemas {
		closeAll(schema)
	}
	return document
}

func bound(schema arm.Doc, name string) float64 { return h.Must(schema[name].(json.Number).Float64()) }

// inspector checks each exchange that passes through it against the definition.
type inspector struct {
	*openapi3.T
	t    *testing.T
	next http.RoundTripper
	seen map[string]bool
}

func (i *inspector) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := i.next.RoundTrip(request)
	if err != nil || strings.Contains(request.URL.Path, "/locations/") { // the reference does not describe polls
		return response, err
	}
	body := h.Must(io.ReadAll(response.Body))
	response.Body = io.NopCloser(bytes.NewReader(body))
	for template, item := range i.Paths.Map() {
		pattern := "(?i)^" + regexp.MustCompile(`\{\w+\}`).ReplaceAllString(template, "[^/]+") + "$"
		if operation := item.GetOperation(request.Method); operation != nil && regexp.MustCompile(pattern).MatchString(request.URL.Path) {
			i.check(request.Method+" "+template, operation, response.StatusCode, body)
		}
	}
	return response, nil
}

func (i *inspector) check(name string, operation *openapi3.Operation, status int, body []byte) {
	i.seen[name] = true
	var schema *openapi3.SchemaRef
	switch answer := operation.Responses.Value(strconv.Itoa(status)); {
	case status >= http.StatusBadRequest:
		schema = i.Components.Schemas["CloudError"]
	case answer == nil:
		i.t.Errorf("%s answered %d, which the reference does not list", name, status)
	case answer.Value.Content["application/json"] != nil:
		schema = answer.Value.Content["application/json"].Schema
	}
	if schema == nil {
		h.Equal(i.t, "the body of "+name, string(body), "")
		return
	}
	var value any
	h.Check(i.t, json.Unmarshal(body, &value))
	if err := schema.Value.VisitJSON(value, openapi3.MultiErrors()); err != nil {
		i.t.Errorf("%s: %v", name, err)
	}
}

func TestAnswersMatchTheReference(t *testing.T) {
	t.Parallel()
	s := shared(t)
	i := &inspector{T: closedSchemas(t), t: t, next: s.Plain.Transport, seen: map[string]bool{}}
	stray := map[string]any{"location": "westeurope", "properties": map[string]any{"colour": "red"}}
	h.Equal(t, "a field beyond the reference is noticed", i.Components.Schemas["ManagedCluster"].Value.VisitJSON(stray) != nil, true)
	reference.Tour(t, s, &http.Client{Transport: i})
	h.Equal(t, "operations called", len(i.seen), 21)
	fmt.Printf("operations of the reference answered as it says: %d\n", len(i.seen))
}

// violations calls try with each value that breaks one constraint, in a copy of a valid object. Nil leaves a field out.
func (d definition) violations(path string, schema, valid arm.Doc, try func(path string, broken arm.Doc)) {
	schema = d.resolve(schema)
	for _, name := range slices.Sorted(maps.Keys(schema.Object("properties"))) {
		outer := schema.Object("properties")[name].(arm.Doc)
		field, with := d.resolve(outer), func(path string, value any) {
			broken := valid.Clone()
			h.Apply(broken, name, value)
			try(path, broken)
		}
		if outer.Bool("readOnly") {
			continue
		}
		bad := []any{map[bool]any{true: 1, false: "text"}[field.Text("type") == "string"]}
		if slices.Contains(schema.Texts("required"), name) {
			bad = append(bad, nil)
		}
		if field.Has("enum") || field.Has("pattern") {
			bad = append(bad, "not allowed")
		}
		if field.Has("minimum") {
			bad = append(bad, int(bound(field, "minimum"))-1, int(bound(field, "maximum"))+1)
		}
		for _, value := range bad {
			with(fmt.Sprintf("%s.%s = %v", path, name, value), value)
		}
		if object := valid.Object(name); object != nil {
			d.violations(path+"."+name, field, object, func(path string, broken arm.Doc) { with(path, broken) })
		} else if items := valid.Objects(name); len(items) > 0 {
			d.violations(path+"."+name, field.Object("items"), items[0], func(path string, broken arm.Doc) { with(path, []any{broken}) })
		}
	}
}

func TestEveryConstraintOfTheReferenceIsChecked(t *testing.T) {
	d, rig, tried := readDefinition(t), admission.NewRig(t), 0
	cluster := h.ClusterBody("pool.mode", nil, "networkProfile.networkPlugin", "azure",
		"networkProfile.loadBalancerProfile.managedOutboundIPs.count", 1,
		"linuxProfile", h.JSON(`{"adminUsername": "a", "ssh": {"publicKeys": [{"keyData": %q}]}}`, h.SSHKey()),
		"windowsProfile", arm.Doc{"adminUsername": "a.b", "adminPassword": "Abcdefghijk!"}, "servicePrincipalProfile.clientId", "a",
		"aadProfile", arm.Doc{"clientAppID": "a", "serverAppID": "b"}, "apiServerAccessProfile", arm.Doc{})
	id := h.ClusterID(rig.Group(t), "c")
	for _, c := range []struct {
		schema string
		id     arm.ID
		valid  arm.Doc
	}{{"ManagedCluster", id, cluster}, {"AgentPool", id.Child("agentPools/p"), h.PoolBody("mode", nil)}} {
		d.violations(c.schema, d.Object("components.schemas."+c.schema), c.valid, func(path string, broken arm.Doc) {
			if tried++; rig.Send(http.MethodPut, c.id, "2020-01-01", broken).Status != http.StatusBadRequest {
				t.Fatalf("%s was not refused", path)
			}
		})
		rig.Put(t, c.id, "2020-01-01", c.valid)
	}
	for _, size := range d.Texts("components.schemas.ContainerServiceVMSize.enum") {
		rig.Put(t, id.Child("agentPools/sized"), "2020-01-01", h.PoolBody("vmSize", size))
		rig.Do(t, http.MethodDelete, id.Child("agentPools/sized"), "2020-01-01", nil)
	}
	fmt.Printf("violations of the reference refused: %d\n", tried)
}
