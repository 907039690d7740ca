// Package addon installs what AKS puts into a cluster: its system pods and storage classes, and its add-ons.
//
// Each folder below declares one, as a part.Addon. A cluster's record keeps a digest of each batch that they installed, and
// Sync touches only those whose digest differs. It finds their objects by a label, and leaves alone any without it.
package addon

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/aksle-dev/aksle/internal/arm/resource"
	"github.com/aksle-dev/aksle/internal/notice"
	"github.com/aksle-dev/aksle/internal/providers/aks/addon/appgateway"
	"github.com/aksle-dev/aksle/internal/providers/aks/addon/approuting"
	"github.com/aksle-dev/aksle/internal/providers/aks/addon/autoprovisioning"
	"github.com/aksle-dev/aksle/internal/providers/aks/addon/blob"
	"github.com/aksle-dev/aksle/internal/providers/aks/addon/calico"
	"github.com/aksle-dev/aksle/internal/providers/aks/addon/cilium"
	"github.com/aksle-dev/aksle/internal/providers/aks/addon/gatewayapi"
	"github.com/aksle-dev/aksle/internal/providers/aks/addon/insights"
	"github.com/aksle-dev/aksle/internal/providers/aks/addon/istio"
	"github.com/aksle-dev/aksle/internal/providers/aks/addon/keda"
	"github.com/aksle-dev/aksle/internal/providers/aks/addon/keyvault"
	"github.com/aksle-dev/aksle/internal/providers/aks/addon/part"
	"github.com/aksle-dev/aksle/internal/providers/aks/addon/policy"
	"github.com/aksle-dev/aksle/internal/providers/aks/addon/prometheus"
	"github.com/aksle-dev/aksle/internal/providers/aks/addon/snapshots"
	"github.com/aksle-dev/aksle/internal/providers/aks/addon/storage"
	"github.com/aksle-dev/aksle/internal/providers/aks/addon/system"
	"github.com/aksle-dev/aksle/internal/providers/aks/addon/vpa"
	"github.com/aksle-dev/aksle/internal/providers/aks/model"
)

var catalogue = []part.Addon{
	system.Core, system.Network, system.DNS, storage.Disks, storage.Files, snapshots.Addon, blob.Addon,
	keyvault.Addon, keda.Addon, vpa.Addon, prometheus.Addon, insights.Addon, policy.Addon, autoprovisioning.Addon,
	cilium.Addon, calico.Addon, gatewayapi.Addon, istio.Addon, approuting.Addon, appgateway.Addon,
}

// format is raised when the same parts come to give other objects, so that every cluster gets those.
const format = 1

// FactsOf reads a cluster or a spare.
func FactsOf(view *resource.View, cluster *model.Cluster) part.Facts {
	spare, creating := cluster.Is(model.SpareType), cluster.State == resource.Creating
	return part.Facts{
		DaemonSetsWait: spare || creating, DeploymentsWait: !spare && creating, Installed: cluster.Installed,
		Addons: cluster.Addons, Network: cluster.Network, Version: cluster.Target().Boot.Version, RealNodes: cluster.RealNodes,
		Zonal: slices.ContainsFunc(model.Pools(view, cluster.ID), func(pool *model.Pool) bool { return pool.System() && len(pool.Zones) > 0 }),
	}
}

// wanted returns batches by name: of each add-on its Deployments, its DaemonSets, and all the rest.
func wanted(facts part.Facts) (batches map[string]part.Parts, digests map[string]string) {
	batches, digests = map[string]part.Parts{}, map[string]string{}
	add := func(name string, objects ...runtime.Object) {
		batch := batches[name]
		batch.Objects = append(batch.Objects, objects...)
		batches[name] = batch
	}
	for _, addon := range catalogue {
		if !addon.Wanted(facts) {
			continue
		}
		parts := addon.Parts(facts)
		batches[addon.Name] = parts
		for _, workload := range parts.Workloads {
			add(addon.Name, workload.Accessories()...)
			if workload.Replicas == 0 && !facts.DaemonSetsWait {
				add(addon.Name+"-daemonsets", workload.Object())
			} else if name := addon.Name + "-deployments"; workload.Replicas > 0 && (!facts.DeploymentsWait || facts.Installed[name] != "") {
				add(name, workload.Object())
			}
		}
	}
	for name, batch := range batches {
		digests[name] = model.Digest([]any{format, batch})
	}
	return batches, digests
}

// Due reports whether Sync has anything to do. It sends no request.
func Due(facts part.Facts, installed map[string]string) bool {
	_, digests := wanted(facts)
	return !maps.Equal(digests, installed)
}

// Begun is what to store before Sync: it has no digest for what may be left half done.
func Begun(facts part.Facts, installed map[string]string) map[string]string {
	_, digests := wanted(facts)
	begun := map[string]string{}
	for name := range sets.KeySet(digests).Union(sets.KeySet(installed)) {
		begun[name] = ""
		if digests[name] == installed[name] {
			begun[name] = installed[name]
		}
	}
	return begun
}

// Notices says what a cluster's add-ons leave unchecked.
func Notices(facts part.Facts) (notices []notice.Notice) {
	for _, addon := range catalogue {
		if !addon.Wanted(facts) {
			continue
		}
		if addon.Unchecked != "" {
			notices = append(notices, notice.Notice{Kind: notice.NotEnforced, Subject: addon.Title, Message: addon.Unchecked})
		}
		groups := sets.New[string]()
		for _, kinds := range addon.Parts(facts).Loose {
			groups.Insert(kinds.Group)
		}
		if len(groups) > 0 {
			notices = append(notices, notice.Notice{Kind: notice.OnlyStored, Subject: addon.Title, Message: fmt.Sprintf(
				"The kinds of %s take any field here, so a misspelt one passes. Check them on AKS.", strings.Join(sets.List(groups), ", "))})
		}
	}
	return notices
}
