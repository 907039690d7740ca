// Package part is the vocabulary in which an add-on says what it puts into a cluster.
package part

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/aksle-dev/aksle/internal/providers/aks/model"
)

// Facts are all that an add-on may depend on.
type Facts struct {
	model.Addons
	Network model.Network
	// Version is Kubernetes', as major.minor.patch.
	Version string
	// Zonal says that a system pool has availability zones.
	Zonal     bool
	RealNodes bool

	// Their pods would take the processor from a create, so workloads are its last step. A spare has time for Deployments.
	DeploymentsWait, DaemonSetsWait bool
	// Installed has a digest for each batch that is there. A spare's Deployments stay when a create takes it.
	Installed map[string]string
}

// Addon is one thing that a cluster has or lacks as a whole.
type Addon struct {
	// Name is stored with clusters, and labels its objects. Title is for people.
	Name, Title string
	Wanted      func(Facts) bool
	Parts       func(Facts) Parts
	// Unchecked, if set, is the notice of what it would do on AKS and does not here. It ends with the remedy.
	Unchecked string
}

// Parts are what an add-on installs. They must encode to the same JSON for the same facts.
type Parts struct {
	Namespaces []string
	// Definitions is YAML that scripts/addon-definitions has generated.
	Definitions string
	// Loose are the kinds whose projects offer no Go types to generate a definition from.
	Loose     []LooseKinds
	Workloads []Workload `json:"-"` // they are digested as objects
	Objects   []runtime.Object
}

// LooseKinds are defined so that they keep any field.
type LooseKinds struct {
	Group string
	// Versions begin with the stored one.
	Versions                []string
	Namespaced, ClusterWide []string
}

// Custom is an object of a kind that an add-on defines.
func Custom(apiVersion, kind, name string, spec map[string]any) runtime.Object {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": apiVersion, "kind": kind, "metadata": map[string]any{"name": name}, "spec": spec,
	}}
}
