package aks

import (
	"maps"
	"slices"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
)

// The permissions that a caller needs on what a cluster or pool is to use.
const (
	joinSubnet     = "Microsoft.Network/virtualNetworks/subnets/join/action"
	joinAddress    = "Microsoft.Network/publicIPAddresses/join/action"
	joinPrefix     = "Microsoft.Network/publicIPPrefixes/join/action"
	assignIdentity = identityType + "/assign/action"
)

// link is a reference to another resource.
type link struct{ permission, id string }

func (l link) key() string { return l.permission + arm.CleanID(l.id).Key() }

func poolLinks(pool arm.Doc) []link {
	return []link{{joinSubnet, pool.Text("vnetSubnetID")}, {joinSubnet, pool.Text("podSubnetID")}, {joinPrefix, pool.Text("nodePublicIPPrefixID")}}
}

func clusterLinks(body arm.Doc) []link {
	p := body.Object("properties")
	links := []link{{joinSubnet, p.Text("apiServerAccessProfile.subnetId")}, {assignIdentity, p.Text(kubeletPath + ".resourceId")}}
	for _, id := range slices.Sorted(maps.Keys(body.Object("identity.userAssignedIdentities"))) {
		links = append(links, link{assignIdentity, id})
	}
	for _, address := range p.Objects("networkProfile.loadBalancerProfile.outboundIPs.publicIPs") {
		links = append(links, link{joinAddress, address.Text("id")})
	}
	for _, prefix := range p.Objects("networkProfile.loadBalancerProfile.outboundIPPrefixes.publicIPPrefixes") {
		links = append(links, link{joinPrefix, prefix.Text("id")})
	}
	for _, pool := range p.Objects("agentPoolProfiles") {
		links = append(links, poolLinks(pool)...)
	}
	return links
}

func checkClusterLinks(w *resource.Write) error {
	held := clusterLinks(w.OldBody())
	for _, pool := range w.Tx.List(poolType, w.ID) {
		held = append(held, poolLinks(properties(pool))...)
	}
	return checkLinks(w, clusterLinks(w.Body), held)
}

// checkLinks authorises the links that a request adds. What lies outside the subscription is left to the other rules.
func checkLinks(w *resource.Write, given, held []link) error {
	settled := map[string]bool{}
	for _, l := range held {
		settled[l.key()] = true
	}
	for _, l := range given {
		if id := arm.CleanID(l.id); !settled[l.key()] && id.Within(arm.ID("/subscriptions/"+w.ID.Subscription())) {
			if err := w.RequireLinked(l.permission, id); err != nil {
				return err
			}
			settled[l.key()] = true
		}
	}
	return nil
}
