package aks

import (
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
	"github.com/aksle-dev/aksle/internal/controlplane"
)

var (
	busyCluster   = arm.NewRule("busy-cluster", 409, "OperationNotAllowed", arm.Reported, "A pool is changed while an operation runs on its cluster.")
	busyPool      = arm.NewRule("busy-pool-blocks-cluster", 409, "OperationNotAllowed", arm.Reported, "A cluster is changed while an operation runs on one of its pools.")
	stoppedUpdate = arm.NewRule("stopped-update", 400, "OperationNotAllowed", arm.Reported, "A stopped cluster, or one of its pools, is changed. It can only be started or deleted.")
	poolsMissing  = arm.NewRule("pools-missing", 400, "InvalidParameter", arm.Reported, "A cluster is created without pools.")
	poolViaParent = arm.NewRule("pool-added-via-cluster", 400, "BadRequest", arm.Reported, "An update of a cluster lists a pool that does not exist.")
)

func (s *Service) admitCluster(w *resource.Write) error {
	c := &clusterChange{
		change: change{p: w.New.Body.Ensure("properties"), old: w.OldBody().Object("properties"), given: w.Body.Object("properties"), apiVersion: w.APIVersion},
		id:     w.New.ID, body: w.New.Body, region: w.New.Body.Text("location"), view: w.Tx.View,
	}
	if err := checkClusterLinks(w); err != nil {
		return err
	}
	c.versions = s.offer(s.CreateReal)
	if !c.creating() {
		if err := checkChangeable(w); err != nil {
			return err
		}
		c.versions = s.offerFor(w.Old)
	}
	defaultCluster(c)
	if err := check(c, slices.Concat(clusterRules, networkRules)...); err != nil {
		return err
	}
	state, err := s.admitControlPlane(c, w)
	if err != nil {
		return err
	}
	if err := s.admitNodeGroup(c, w); err != nil {
		return err
	}
	if err := admitProfiles(c, w, state); err != nil {
		return err
	}
	w.New.SetPrivate(state)
	w.New.Pinned = state.RealNodes // their containers and volumes are on one machine
	return s.checkRealNodes(w.Tx.View, w.New)
}

// checkChangeable refuses a change to a cluster that is stopped, or one of whose pools is busy.
func checkChangeable(w *resource.Write) error {
	if clusterOf(w.Old).Stopped {
		return stoppedUpdate.Refuse("", "The cluster %q is stopped. It can only be started or deleted.", w.ID.Name())
	}
	for _, pool := range w.Tx.List(poolType, w.ID) {
		if pool.Operation != "" {
			return busyPool.Refuse("", "The pool %q is %s. Wait for that to end, or abort it.", pool.ID.Name(), pool.State)
		}
	}
	return nil
}

// admitControlPlane settles the version, and gives a new cluster its control plane and port.
func (s *Service) admitControlPlane(c *clusterChange, w *resource.Write) (state *clusterState, err error) {
	current := ""
	if !c.creating() {
		state = resource.PrivateOf[clusterState](w.Old)
		current = state.Boot.Version
	}
	shape := controlplane.Shape{
		ServiceCIDRs: strings.Join(c.p.Texts("networkProfile.serviceCidrs"), ","), PodSecurity: c.p.Bool("enablePodSecurityPolicy"),
	}
	if shape.Version, err = admitClusterVersion(c, current); err != nil {
		return nil, err
	}
	if c.creating() {
		if state, err = s.newPlane(w, shape); err != nil {
			return nil, err
		}
		state.Port = unusedPort(w.Tx.View)
		c.p.Set("currentKubernetesVersion", shape.Version)
	} else if c.changed("disableLocalAccounts", "aadProfile.serverAppID") {
		state.Boot.Epoch++
	}
	if current != "" && shape.Version != current {
		w.New.State = upgrading
	}
	state.Boot.Shape, state.PoolOperations = shape, nil
	if c.p.Bool("oidcIssuerProfile.enabled") {
		c.p.Set("oidcIssuerProfile.issuerURL", state.Boot.Issuer)
	}
	return state, nil
}

func (s *Service) newPlane(w *resource.Write, shape controlplane.Shape) (*clusterState, error) {
	if err := s.host.checkRoom(w.Tx.View, w.ID); err != nil {
		return nil, err
	}
	if spare := s.spares.take(w.Tx, shape); spare != nil {
		w.New.Holder = spare.Holder
		return resource.PrivateOf[clusterState](spare), nil
	}
	return s.newClusterState(shape)
}

// unusedPort picks below the range from which systems give out ports of their own accord.
func unusedPort(view *resource.View) int {
	const first, count = 20000, 12000
	taken := map[int]bool{}
	for _, cluster := range view.List(ClusterType, "") {
		taken[clusterOf(cluster).Port] = true
	}
	port := first + rand.IntN(count)
	for taken[port] {
		port++
	}
	return port
}

// admitProfiles moves agentPoolProfiles out of the cluster's body, into the pools' records.
func admitProfiles(c *clusterChange, w *resource.Write, state *clusterState) error {
	profiles, given := c.p.Objects("agentPoolProfiles"), c.given.Objects("agentPoolProfiles")
	c.p.Delete("agentPoolProfiles")
	if err := checkProfiles(c, w, profiles, state.Boot.Version); err != nil {
		return err
	}
	upgraded := w.New.State == upgrading
	for i, profile := range profiles {
		id := w.New.ID.Child("agentPools", profile.Text("name"))
		profile.Delete("name", "provisioningState", "eTag")
		request := poolRequest{id: id, properties: profile, given: profile, order: i, apiVersion: c.apiVersion, versions: c.versions, followsCluster: upgraded}
		if i < len(given) {
			request.given = given[i]
		}
		if err := request.admitInline(w.Tx, w.New, state); err != nil {
			return err
		}
	}
	if !c.creating() && isFlat(c.p.Object("networkProfile")) != isFlat(c.old.Object("networkProfile")) {
		for _, pool := range w.Tx.List(poolType, w.ID) { // their nodes need other addresses
			resource.EditPrivate(delegate(w.Tx, pool.ID, state, upgrading), func(p *poolState) { p.Build.Revision++ })
		}
	}
	return checkPools(w.Tx.View, w.New, state.Boot.Version)
}

func checkProfiles(c *clusterChange, w *resource.Write, profiles []arm.Doc, version string) error {
	if c.creating() && len(profiles) == 0 {
		return poolsMissing.Refuse("agentPoolProfiles", "A new cluster needs agentPoolProfiles with at least one System pool.")
	}
	if len(profiles) > maxPools {
		return tooManyPools(len(profiles), maxPools)
	}
	seen := map[string]bool{}
	for _, profile := range profiles {
		name := profile.Text("name")
		if seen[name] {
			return arm.Invalid("agentPoolProfile.name", "The pool name %q is used twice.", name)
		}
		seen[name] = true
		if !c.creating() && w.Tx.Get(w.ID.Child("agentPools", name)) == nil {
			return poolViaParent.Refuse("agentPoolProfiles", "The cluster has no pool %q. Add pools through agentPools/%s, not through the cluster.", name, name)
		}
	}
	if c.creating() {
		return nil
	}
	return checkVersionsTogether(w, c.versions, profiles, version)
}

// delegate makes work on a pool a part of its cluster's operation, and returns the pool's edited record.
func delegate(tx *resource.Tx, id arm.ID, cluster *clusterState, state string) *resource.Record {
	pool := tx.Edit(id)
	pool.State = state
	if pool.Operation == "" {
		tx.Delegate(pool, "write", id.Parent())
		cluster.PoolOperations = append(cluster.PoolOperations, pool.Operation)
	}
	return pool
}
