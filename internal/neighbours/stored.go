// Package neighbours holds the resources around a cluster: networks, which are checked and used,
// and every other type of Microsoft's, which is only stored.
package neighbours

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"net/http"
	"regexp"
	"strings"

	"github.com/google/uuid"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
)

// Providers declares the types that need more than Generic gives.
func Providers() []resource.Provider {
	return []resource.Provider{
		{Namespace: "Microsoft.Network", Open: true, Types: []*resource.Type{
			networks(), subnets(), publicAddresses(),
			listing("Microsoft.Network/routeTables", "routes"), listing("Microsoft.Network/networkSecurityGroups", "securityRules"),
		}},
		{Namespace: "Microsoft.OperationalInsights", Open: true, Types: []*resource.Type{workspaces()}},
		{Namespace: "Microsoft.ContainerRegistry", Open: true, Types: []*resource.Type{registries()}, Routes: []resource.Action{registryNames()}},
	}
}

// Generic declares any type of Microsoft's as stored and echoed. It returns nil for other names.
func Generic(name string) *resource.Type {
	if !strings.HasPrefix(strings.ToLower(name), "microsoft.") || !strings.Contains(name, "/") {
		return nil
	}
	return &resource.Type{
		Name: name, Scope: resource.Anywhere, Pace: resource.Polled, Patch: resource.PatchAll,
		Tracked: strings.Count(name, "/") == 1, OnlyStored: true,
		Present: func(_ *resource.Record, _ string, response arm.Doc) {
			if hideSecrets(response); strings.HasSuffix(strings.ToLower(name), "/secrets") {
				response.Delete("properties.value")
			}
		},
	}
}

// Without definitions, a secret is known only by its name.
var secretName = regexp.MustCompile(`(?i)(password|secret|(shared|private|account|access|api)Key|sasToken|secureValue|customData|protectedSettings)$`)

func hideSecrets(value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			hideSecrets(item)
		}
	case arm.Doc:
		for _, named := range value.Objects("secrets") {
			delete(named, "value")
		}
		for key, item := range value {
			if _, isFlag := item.(bool); !isFlag && secretName.MatchString(key) {
				delete(value, key)
			} else if key != "tags" {
				hideSecrets(item)
			}
		}
	}
}

// stored is Generic with the defaults that a client needs.
func stored(name, version string, admit func(*resource.Write) error) *resource.Type {
	t := Generic(name)
	t.Scope, t.Versions, t.Admit = resource.InGroup, []string{version}, admit
	return t
}

// keep sets a field that no caller chooses: its stored value, or else a new one.
func keep(w *resource.Write, path string, fresh any) {
	if old := w.OldBody().Get(path); old != nil {
		fresh = old
	}
	w.New.Body.Set(path, fresh)
}

func randomKey() string { return base64.StdEncoding.EncodeToString([]byte(rand.Text() + rand.Text())) }

// keyed gives a type two secret keys, and an action that returns them in a shape.
func keyed(t *resource.Type, path, summary string, shape func(record *resource.Record, keys [2]string) arm.Doc) *resource.Type {
	admit := t.Admit
	t.Admit = func(w *resource.Write) error {
		if w.Old == nil {
			w.New.SetPrivate([2]string{randomKey(), randomKey()})
		}
		return admit(w)
	}
	t.Actions = append(t.Actions, resource.Action{
		Method: http.MethodPost, Path: path, Summary: summary,
		Read: func(_ context.Context, c *resource.Call) (any, error) {
			return shape(c.Record, *resource.Peek[[2]string](c.Record)), nil
		},
	})
	return t
}

func workspaces() *resource.Type {
	t := stored("Microsoft.OperationalInsights/workspaces", "2023-09-01", func(w *resource.Write) error {
		keep(w, "properties.customerId", uuid.NewString())
		w.New.Body.Default("properties.sku.name", "PerGB2018")
		w.New.Body.Default("properties.retentionInDays", 30)
		return nil
	})
	return keyed(t, "sharedKeys", "Returns a workspace's keys, which open nothing.", func(_ *resource.Record, keys [2]string) arm.Doc {
		return arm.Doc{"primarySharedKey": keys[0], "secondarySharedKey": keys[1]}
	})
}

const registryType = "Microsoft.ContainerRegistry/registries"

func registries() *resource.Type {
	t := stored(registryType, "2023-07-01", func(w *resource.Write) error {
		if registryNameTaken(w.Tx.View, w.ID.Name(), w.ID) {
			return arm.Errorf(http.StatusConflict, "AlreadyInUse", "Another registry is named %q.", w.ID.Name())
		}
		w.New.Body.Set("properties.loginServer", strings.ToLower(w.ID.Name())+".registry.aksle.invalid")
		w.New.Body.Default("properties.adminUserEnabled", false)
		w.New.Body.Default("properties.publicNetworkAccess", "Enabled")
		w.New.Body.Default("properties.networkRuleBypassOptions", "AzureServices")
		w.New.Body.Default("properties.zoneRedundancy", "Disabled")
		w.New.Body.Default("properties.encryption.status", "disabled")
		return nil
	})
	return keyed(t, "listCredentials", "Returns a registry's passwords, which open nothing.", func(record *resource.Record, keys [2]string) arm.Doc {
		return arm.Doc{"username": record.ID.Name(), "passwords": []arm.Doc{{"name": "password", "value": keys[0]}, {"name": "password2", "value": keys[1]}}}
	})
}

func registryNameTaken(view *resource.View, name string, except arm.ID) bool {
	for _, other := range view.List(registryType, "") {
		if arm.Same(other.ID.Name(), name) && !other.ID.Is(except) {
			return true
		}
	}
	return false
}

func registryNames() resource.Action {
	return resource.Action{
		Method: http.MethodPost, Path: "subscriptions/*/providers/Microsoft.ContainerRegistry/checkNameAvailability",
		Read: func(_ context.Context, c *resource.Call) (any, error) {
			if registryNameTaken(c.View, c.Body.Text("name"), "") {
				return arm.Doc{"nameAvailable": false, "reason": "AlreadyExists", "message": "Another registry has this name."}, nil
			}
			return arm.Doc{"nameAvailable": true}, nil
		},
	}
}

func publicAddresses() *resource.Type {
	return stored(arm.PublicAddressType, networkVersion, func(w *resource.Write) error {
		keep(w, "properties.ipAddress", arm.DocumentationAddress(w.New.UID, w.New.Body.Is("properties.publicIPAddressVersion", "IPv6")))
		w.New.Body.Default("sku.name", "Standard")
		w.New.Body.Default("sku.tier", "Regional")
		w.New.Body.Default("properties.publicIPAddressVersion", "IPv4")
		w.New.Body.Default("properties.idleTimeoutInMinutes", 4)
		return nil
	})
}

// listing declares a stored type whose children are also an array in its properties, as a route table's routes are.
func listing(name, children string) *resource.Type {
	inline := inlineChildren{typeName: name + "/" + children, field: children}
	t := stored(name, networkVersion, func(w *resource.Write) error { return inline.split(w, nil) })
	t.Join = inline.join
	return t
}
