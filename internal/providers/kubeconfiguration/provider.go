// Package kubeconfiguration is the provider Microsoft.KubernetesConfiguration:
// Flux configurations, extensions and private link scopes, for AKS and Arc alike.
package kubeconfiguration

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"k8s.io/client-go/rest"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
	"github.com/aksle-dev/aksle/internal/source"
)

const (
	namespace         = "Microsoft.KubernetesConfiguration"
	fluxType          = namespace + "/fluxConfigurations"
	sourceControlType = namespace + "/sourceControlConfigurations"
	extensionType     = namespace + "/extensions"

	managedClusterType   = "Microsoft.ContainerService/managedClusters"
	connectedClusterType = "Microsoft.Kubernetes/connectedClusters"
)

var invalid = arm.NewRule("configuration-invalid", 400, "ValidationFailed", arm.Inferred,
	"A Flux configuration, source control configuration or extension has a value that cannot work, or changes one that is fixed.")

// Service is the provider. The server calls Attend for each cluster while that can be reached.
type Service struct {
	Repository *resource.Repository
	// Reach returns an administrator's access to a cluster, which stays awake until the context ends.
	Reach     func(ctx context.Context, cluster arm.ID) (*rest.Config, error)
	Tenant    string
	Catalogue Catalogue
	Fetcher   source.Fetcher
}

// Provider declares the types.
func (s *Service) Provider() resource.Provider {
	return resource.Provider{Namespace: namespace, Types: []*resource.Type{
		s.extensions(), s.fluxConfigurations(), s.sourceControlConfigurations(), s.privateLinkScopes(), privateEndpointConnections(),
	}}
}

// onCluster completes the declaration of a type that extends a cluster.
func onCluster(t *resource.Type) *resource.Type {
	admit := t.Admit
	t.Scope = resource.Anywhere
	t.Admit = func(w *resource.Write) error {
		cluster := w.Tx.Get(w.ID.Parent())
		if !cluster.Is(managedClusterType) && !cluster.Is(connectedClusterType) {
			return invalid.Refuse("", "A resource of type %s must lie below a cluster, of type %s or %s.", t.Name, managedClusterType, connectedClusterType)
		}
		if isStopped(cluster) {
			return clusterStopped.Refuse("", "The cluster %q is stopped. Start it first.", cluster.ID.Name())
		}
		return admit(w)
	}
	t.AdmitDelete = func(w *resource.Write) error {
		if isStopped(w.Tx.Get(w.ID.Parent())) && !w.Forced() {
			return clusterStopped.Refuse("", "The cluster %q is stopped. Start it first, or delete with forceDelete=true.", w.ID.Parent().Name())
		}
		resource.EditPrivate(w.New, func(p *private) { p.Forced = w.Forced() })
		return nil
	}
	t.List = func(call *resource.Call) ([]*resource.Record, error) {
		records := call.View.List(t.Name, call.ID)
		// After a delete, azurerm 3.62 polls the collection, spelled this way, until it is not found.
		if strings.HasPrefix(call.Path, "///") && !slices.ContainsFunc(records, func(r *resource.Record) bool { return r.Deleting }) {
			return nil, arm.Errorf(http.StatusNotFound, "ResourceNotFound", "No resource of type %s is being deleted here.", t.Name)
		}
		return records, nil
	}
	if t.Pace == resource.Background {
		t.Actions = append(t.Actions, resource.Action{
			Method: http.MethodGet, Path: "operations/*", Summary: "Gets the status of an operation.", Read: readOperation,
		})
	}
	return t
}

func readOperation(_ context.Context, call *resource.Call) (any, error) {
	operation := call.View.Operation(call.Args[0])
	if operation == nil || !operation.Target.Is(call.ID) {
		return nil, arm.Errorf(http.StatusNotFound, "NotFound", "%q has no operation %q.", call.ID.Name(), call.Args[0])
	}
	status := arm.Doc{"id": call.Path, "name": operation.ID, "status": operation.Status}
	if operation.Error != nil {
		status["error"] = operation.Error
	}
	return status, nil
}

// private is what the types on a cluster keep to themselves.
type private struct {
	// Touched is set before the cluster is first changed. Without it there is nothing to undo.
	Touched bool `json:"touched,omitempty"`
	// Forced deletions end even if the cluster cannot be cleaned.
	Forced bool `json:"forced,omitempty"`

	// SSHKey is the key generated for a source that came with none.
	SSHKey string `json:"sshKey,omitempty"`
	// Written holds the generation of each Flux object, once the cluster has the latest of them.
	Written map[string]int64 `json:"written,omitempty"`
	// Released is set once a deleted configuration no longer needs its service account.
	Released bool `json:"released,omitempty"`

	// Train is the release train of an extension's current version.
	Train string `json:"train,omitempty"`
	// Rejected is a version whose automatic upgrade failed, and is not tried again.
	Rejected string `json:"rejected,omitempty"`
	// OwnIdentity was made for the extension, and goes with it.
	OwnIdentity arm.ID `json:"ownIdentity,omitempty"`
}

// refuseChange keeps fields as they were created.
func refuseChange(w *resource.Write, paths ...string) error {
	for _, path := range paths {
		if w.Old != nil && !w.New.Body.Is(path, w.Old.Body.Text(path)) {
			return invalid.Refuse(path, "The field %s cannot be changed from %q. Delete %q and create it again.", path, w.Old.Body.Text(path), w.ID.Name())
		}
	}
	return nil
}
