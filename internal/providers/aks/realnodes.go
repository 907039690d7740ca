package aks

import (
	"net/http"
	"net/netip"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
	"github.com/aksle-dev/aksle/internal/nodes"
)

// realNodeMemory is what an idle real node is allowed.
const realNodeMemory = 120 << 20

func (s *Service) provider(realNodes bool) nodes.Provider {
	if realNodes {
		return s.RealNodes
	}
	return s.Nodes
}

// HoldsRealNodes reports whether any of this server's clusters was created with real nodes.
func (s *Service) HoldsRealNodes() bool {
	return slices.ContainsFunc(s.held(s.Repository.Current(), ClusterType), func(r *resource.Record) bool { return clusterOf(r).RealNodes })
}

func describeNetwork(cluster arm.Doc) nodes.Network {
	n := cluster.Object("networkProfile")
	network := nodes.Network{
		Ranges:   slices.Concat(prefixesOf(n, "serviceCidrs"), prefixesOf(n, "podCidrs"), []netip.Prefix{managedNetwork}),
		Policies: !n.Is("networkPolicy", "none"),
	}
	if !isFlat(n) && !n.Has("podCidrs") {
		network.Ranges = append(network.Ranges, fallbackPodCIDR)
	}
	network.DNS, _ = netip.ParseAddr(n.Text("dnsServiceIP")) // checked on admission
	return network
}

// checkRealNodes refuses what Azure would accept, but this machine cannot give a cluster with real nodes.
func (s *Service) checkRealNodes(view *resource.View, cluster *resource.Record) error {
	if !clusterOf(cluster).RealNodes {
		return nil
	}
	if err := s.RealNodes.CheckNetwork(describeNetwork(properties(cluster))); err != nil {
		return arm.Invalid("networkProfile", "Real nodes cannot have this network: %v.", err)
	}
	count := 0
	for _, pool := range poolsOf(view, cluster.ID) {
		if p := properties(pool); !isWindows(p) && !pool.Deleting {
			count += mostNodes(p)
		}
	}
	if int64(count)*realNodeMemory > s.Memory {
		return arm.Errorf(http.StatusBadRequest, "QuotaExceeded",
			"The cluster could reach %d real nodes of %s each, and the server's memory budget is %s. Ask for fewer, or raise --memory.",
			count, humanize.IBytes(realNodeMemory), humanize.IBytes(uint64(s.Memory)))
	}
	return nil
}
