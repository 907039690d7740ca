package aks

import (
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
)

// Provisioning and power states of AKS's own.
const (
	upgrading = "Upgrading"
	scaling   = "Scaling"
	starting  = "Starting"
	stopping  = "Stopping"
	running   = "Running"
	stopped   = "Stopped"
)

var (
	poolMissing = arm.NewRule("pool-missing", 404, "NotFound", arm.Recorded, "The cluster has no such pool.").WithSubcode("GetAgentPool_NotFound_HCPServerError")
	lastSystem  = arm.NewRule("last-system-pool", 400, "OperationNotAllowed", arm.Reported, "The last System pool is deleted or made a User pool.")
)

func missingPool(id arm.ID) error {
	return poolMissing.Refuse("", "The cluster %q has no pool %q.", id.Parent().Name(), id.Name())
}

// poolRequest is a pool as it arrives, inline in its cluster or on its own. Both ways meet the same rules.
type poolRequest struct {
	id                arm.ID
	properties, given arm.Doc
	order             int
	apiVersion        string
	versions          offer
	// followsCluster makes a pool that names no version take its cluster's new one.
	followsCluster bool
}

func (s *Service) admitPool(w *resource.Write) error {
	if err := checkLinks(w, poolLinks(w.Body.Object("properties")), poolLinks(w.OldBody().Object("properties"))); err != nil {
		return err
	}
	cluster, err := editParent(w)
	if err != nil {
		return err
	}
	request := poolRequest{id: w.New.ID, properties: w.New.Body.Ensure("properties"), given: w.Body.Object("properties"), apiVersion: w.APIVersion, versions: s.offerFor(cluster)}
	if w.Old == nil {
		request.properties.Default("enableAutoScaling", false)
		for _, sibling := range w.Tx.List(poolType, cluster.ID) {
			request.order = max(request.order, poolOf(sibling).Order+1)
			if subnet := properties(sibling).Text("vnetSubnetID"); subnet != "" {
				request.properties.Default("vnetSubnetID", subnet)
			}
		}
	}
	version := clusterOf(cluster).Boot.Version
	if err := request.admit(cluster, version, w.Old, w.New); err != nil {
		return err
	}
	if w.Old != nil && isSystem(properties(w.Old)) && !hasSystemPool(w.Tx.View, cluster.ID, "") {
		return lastSystem.Refuse("agentPoolProfile.mode", "%q is the cluster's last System pool. Add another before making it a User pool.", w.ID.Name())
	}
	if w.Old == nil || !arm.Equal(w.Old.Body, w.New.Body) {
		cluster.ETag = uuid.NewString() // the cluster shows its pools
	}
	if err := checkPools(w.Tx.View, cluster, version); err != nil {
		return err
	}
	return s.checkRealNodes(w.Tx.View, cluster)
}

// editParent returns the cluster of a pool that is being changed, unless the cluster is busy or stopped.
func editParent(w *resource.Write) (*resource.Record, error) {
	cluster := w.Tx.Edit(w.ID.Parent())
	if cluster.Operation != "" {
		return nil, busyCluster.Refuse("", "The cluster %q is %s. Wait for that to end, or abort it.", cluster.ID.Name(), cluster.State)
	}
	if clusterOf(cluster).Stopped {
		return nil, stoppedUpdate.Refuse("", "The cluster %q is stopped. It can only be started or deleted.", cluster.ID.Name())
	}
	return cluster, nil
}

func admitPoolDelete(w *resource.Write) error {
	cluster, err := editParent(w)
	if err != nil {
		return err
	}
	if isSystem(properties(w.Old)) && !hasSystemPool(w.Tx.View, cluster.ID, w.ID) {
		return lastSystem.Refuse("", "%q is the cluster's last System pool. Add another first, or delete the cluster.", w.ID.Name())
	}
	cluster.ETag = uuid.NewString()
	resource.EditPrivate(w.New, func(p *poolState) { p.Force = arm.Same(w.Query.Get("ignore-pod-disruption-budget"), "true") })
	return nil
}

// admitInline stores a profile of a cluster's request, and has the pool worked on if it needs that.
func (r poolRequest) admitInline(tx *resource.Tx, cluster *resource.Record, state *clusterState) error {
	old, record := tx.Get(r.id), resource.NewRecord(r.id, poolType, nil)
	record.State = resource.Creating
	if old != nil {
		record = old.Edit()
		record.State = resource.Updating
	}
	record.Body = arm.Doc{"properties": r.properties}
	if err := r.admit(cluster, state.Boot.Version, old, record); err != nil {
		return err
	}
	if old != nil && old.State == resource.Succeeded && arm.Equal(old.Body, record.Body) {
		return nil
	}
	record.ETag = uuid.NewString()
	tx.Put(record)
	delegate(tx, r.id, state, record.State)
	if cluster.State == resource.Updating && (record.State == upgrading || record.State == scaling) {
		cluster.State = record.State
	}
	return nil
}

// admit defaults and checks the properties, and fills in record.
func (r poolRequest) admit(cluster *resource.Record, controlPlane string, old, record *resource.Record) (err error) {
	c := &poolChange{
		change: change{p: r.properties, given: r.given, apiVersion: r.apiVersion, versions: r.versions},
		name:   r.id.Name(), cluster: properties(cluster), region: cluster.Body.Text("location"),
	}
	state := &poolState{Order: r.order, PickedSize: !r.properties.Has("vmSize")}
	if old != nil {
		c.old, state = properties(old), resource.PrivateOf[poolState](old)
	}
	c.pickedSize = state.PickedSize
	defaultPool(c)
	if err := check(c, poolRules...); err != nil {
		return err
	}
	before := state.Build
	if state.Build.Version, err = admitPoolVersion(c, before.Version, controlPlane, r.followsCluster); err != nil {
		return err
	}
	if state.Build.Version != before.Version || c.changed("osSKU", "vmSize", "enableFIPS") {
		state.Build.Image = nodeImage(c.p, time.Now())
	}
	if c.creating() {
		reportBuild(c.p, state.Build)
	} else {
		c.p.Set("nodeImageVersion", c.old.Get("nodeImageVersion"))
		record.State = poolActivity(c, state.Build != before)
	}
	settleCount(c)
	record.Uses = nil
	for _, path := range []string{"vnetSubnetID", "podSubnetID"} {
		if c.p.Has(path) {
			record.Uses = append(record.Uses, arm.CleanID(c.p.Text(path)))
		}
	}
	record.SetPrivate(state)
	return nil
}

func reportBuild(p arm.Doc, b build) {
	p.Set("currentOrchestratorVersion", b.Version)
	p.Set("nodeImageVersion", b.Image)
}

func poolActivity(c *poolChange, rebuilt bool) string {
	switch {
	case c.changed("powerState.code") && c.p.Is("powerState.code", stopped):
		return stopping
	case c.changed("powerState.code"):
		return starting
	case rebuilt:
		return upgrading
	case c.changed("count"):
		return scaling
	}
	return resource.Updating
}

// settleCount keeps an autoscaled pool within its bounds, and reports a pool of single machines.
func settleCount(c *poolChange) {
	if autoscaled(c.p) {
		c.p.Set("count", min(max(c.p.Int("count"), c.p.Int("minCount")), c.p.Int("maxCount")))
	}
	if autoscaled(c.p) || c.p.Has("virtualMachinesProfile.scale.autoscale") {
		defaultAutoscalerProfile(c.cluster)
	}
	if c.p.Is("type", singleMachines) {
		status := []arm.Doc{}
		for _, group := range groupsOf(c.p) {
			status = append(status, arm.Doc{"size": group.size, "count": group.count})
		}
		c.p.Set("virtualMachineNodesStatus", status)
	}
}
