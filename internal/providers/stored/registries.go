package stored

import (
	"context"
	"net/http"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
)

const registryType = "Microsoft.ContainerRegistry/registries"

var registryTaken = arm.NewRule("registry-name-taken", 409, "AlreadyInUse", arm.Inferred,
	"Another registry has that name, in any group.")

func init() {
	t := declare(registryType, "2023-07-01", admitRegistry, registryNames())
	giveKeys(t, "listCredentials",
		"Returns a registry's passwords, which open nothing.", func(r *resource.Record, keys [2]string) arm.Doc {
			return arm.Doc{
				"username": r.ID.Name(), "passwords": []arm.Doc{{"name": "password", "value": keys[0]}, {"name": "password2", "value": keys[1]}},
			}
		})
}

func admitRegistry(w *resource.Write) error {
	if registryNameTaken(w.Tx.View, w.ID.Name(), w.ID) {
		return registryTaken.Refuse("", "Another registry is named %q.", w.ID.Name())
	}
	p := w.New.Body.Ensure("properties")
	p.Set("loginServer", arm.Fold(w.ID.Name())+".registry.aksle.invalid")
	p.Default("adminUserEnabled", false)
	p.Default("publicNetworkAccess", "Enabled")
	p.Default("networkRuleBypassOptions", "AzureServices")
	p.Default("zoneRedundancy", "Disabled")
	p.Default("encryption.status", "disabled")
	return nil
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
