package aks

import (
	"fmt"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
	"github.com/aksle-dev/aksle/internal/controlplane"
	"github.com/aksle-dev/aksle/internal/notice"
	"github.com/aksle-dev/aksle/internal/providers/aks/addon"
	"github.com/aksle-dev/aksle/internal/providers/aks/model"
	"github.com/aksle-dev/aksle/internal/providers/aks/offer"
)

func (s *Service) standingNotices(view *resource.View, record *resource.Record) (notices []notice.Notice) {
	cluster := model.ClusterOf(record)
	if s.ports.Excuses(cluster.AuthorizedRanges) {
		notices = append(notices, notice.Notice{
			Kind: notice.NotEnforced, Subject: "authorizedIPRanges",
			Message: "The server listens only on loopback, which no range covers, so every caller passes. " +
				"Add a loopback range, or serve beyond loopback, to have them enforced.",
		})
	}
	if version := cluster.Boot.Version; offer.IsLongTermOnly(version) {
		notices = append(notices, notice.Notice{
			Kind: notice.Assumed, Subject: "kubernetesVersion",
			Message: fmt.Sprintf("The cluster reports %s, and runs as %s, the oldest version that Aksle can emulate. "+
				"Try on Azure what depends on an API that differs between the two.", version, controlplane.OldestEmulated),
		})
	}
	notices = append(notices, s.subnetNotices(view, cluster)...)
	return append(notices, addon.Notices(addon.FactsOf(view, cluster))...)
}

// subnetNotices name the subnets on which the cluster's identity has no rights. Azure makes such a cluster, and fails later.
func (s *Service) subnetNotices(view *resource.View, cluster *model.Cluster) (notices []notice.Notice) {
	principal, seen := cluster.Body.Text("identity.principalId"), map[string]bool{"/": true}
	for _, identity := range cluster.Body.Object("identity.userAssignedIdentities") {
		ids, _ := identity.(arm.Doc)
		principal = ids.Text("principalId")
	}
	for _, pool := range model.Pools(view, cluster.ID) {
		subnet := pool.NodeSubnet
		if principal != "" && !seen[subnet.Key()] &&
			!s.Directory.Allows(view, model.IdentityCaller(view, principal), subnet.Type()+"/join/action", subnet) {
			notices = append(notices, notice.Notice{
				Kind: notice.NotEnforced, Subject: "subnet/" + subnet.Name(),
				Message: "The cluster's identity may not join this subnet. On Azure, internal load balancers then stay pending. " +
					"Give it Network Contributor there.",
			})
		}
		seen[subnet.Key()] = true
	}
	return notices
}
