package aks

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
)

var (
	powerState     = arm.NewRule("power-state", 400, "OperationNotAllowed", arm.Reported, "A stopped cluster is stopped, or a running one started.")
	aborted        = arm.NewRule("aborted", 200, "Canceled", arm.Recorded, "An aborted operation ends as Canceled.")
	nothingToAbort = arm.NewRule("nothing-to-abort", 409, "OperationNotAllowed", arm.Inferred, "An abort finds no running operation, or a deletion.")
)

func (s *Service) clusterActions() []resource.Action {
	const get, post = http.MethodGet, http.MethodPost
	return []resource.Action{
		{Method: post, Path: "listClusterAdminCredential", Summary: "Returns the administrator's kubeconfig.", Read: s.listCredential(adminRole)},
		{Method: post, Path: "listClusterUserCredential", Summary: "Returns the user's kubeconfig.", Read: s.listCredential(userRole)},
		{Method: post, Path: "listClusterMonitoringUserCredential", Summary: "Returns a kubeconfig that reads workloads, but not Secrets.", Read: s.listCredential(monitoringRole)},
		{Method: post, Path: "accessProfiles/*/listCredential", Summary: "Returns a role's kubeconfig.", Read: s.readAccessProfile},
		{Method: get, Path: "upgradeProfiles/default", Summary: "Lists the versions that the cluster can be upgraded to.", Read: s.readClusterUpgrades},
		{Method: get, Path: "availableAgentPoolVersions", Summary: "Lists the versions that the cluster's pools can have.", Read: s.readPoolVersions},
		{Method: get, Path: "componentLogs", Permission: "componentLogs/action", Summary: "Returns the components' logs. This action is Aksle's own.", OnHolder: true, Read: s.readLogs},
		{Method: post, Path: "rotateClusterCertificates", Summary: "Replaces the cluster's authorities, credentials and service-account key.",
			State: "RotatingClusterCertificates", Write: clusterAction(rotateCertificates)},
		{Method: post, Path: "rotateServiceAccountSigningKeys", Summary: "Replaces the service-account key. Tokens of the old one work for 24 hours, or until the next rotation.", Since: "2022-01-02",
			State: "RotatingServiceAccountSigningKeys", Write: clusterAction(rotateSigningKey)},
		{Method: post, Path: "resetServicePrincipalProfile", Summary: "Replaces the service principal.", State: "RefreshingServicePrincipalProfile", Write: clusterAction(resetServicePrincipal)},
		{Method: post, Path: "resetAADProfile", Summary: "Replaces the Entra application whose tokens the cluster accepts.", State: resource.Updating, Write: clusterAction(s.resetEntra)},
		{Method: post, Path: "stop", Summary: "Ends the cluster's processes and keeps its content.", Since: "2020-09-01", State: stopping, Write: stopCluster},
		{Method: post, Path: "start", Summary: "Starts a stopped cluster.", Since: "2020-09-01", State: starting, Write: startCluster},
		{Method: post, Path: "abort", Summary: "Cancels the running operation, and undoes nothing.", Since: "2022-07-02", Echo: true, Write: abortCluster},
	}
}

func (s *Service) poolActions() []resource.Action {
	const get, post = http.MethodGet, http.MethodPost
	return []resource.Action{
		{Method: get, Path: "upgradeProfiles/default", Summary: "Lists the versions that the pool can be upgraded to.", Read: s.readPoolUpgrades},
		{Method: get, Path: "machines", Summary: "Lists the pool's machines.", Since: "2023-07-02", Read: listMachines},
		{Method: get, Path: "machines/*", Summary: "Gets one of the pool's machines.", Since: "2023-07-02", Read: readMachine},
		{Method: post, Path: "deleteMachines", Summary: "Removes the named machines, without a drain.", Since: "2023-10-02", State: "DeletingMachines", Write: deleteMachines},
		{Method: post, Path: "upgradeNodeImageVersion", Summary: "Replaces the pool's nodes with ones of the newest image.", Since: "2020-06-01",
			State: "UpgradingNodeImageVersion", Echo: true, Write: upgradeNodeImage},
		{Method: post, Path: "abort", Summary: "Cancels the running operation, and undoes nothing.", Since: "2022-07-02", Echo: true, Write: abort},
	}
}

// clusterAction changes the state of a running cluster whose pools are idle.
func clusterAction(change func(*resource.Write, *clusterState) error) func(*resource.Write) error {
	return func(w *resource.Write) (err error) {
		if err := checkChangeable(w); err != nil {
			return err
		}
		resource.EditPrivate(w.New, func(state *clusterState) {
			state.PoolOperations = nil
			err = change(w, state)
		})
		return err
	}
}

func rotateCertificates(_ *resource.Write, state *clusterState) error {
	if err := state.Boot.Keys.Rotate(); err != nil {
		return err
	}
	state.Accounts = nil
	return state.issueAccounts()
}

func rotateSigningKey(_ *resource.Write, state *clusterState) error {
	return state.Boot.Keys.RotateServiceAccount(time.Now())
}

// readProfile checks an action's body as the object of the cluster's that it replaces.
func readProfile(w *resource.Write, path string, required ...string) (arm.Doc, error) {
	version, err := clusterFields.At(w.APIVersion)
	if err != nil {
		return nil, err
	}
	profile, err := version.CheckAt(path, w.Body, nil)
	for _, name := range required {
		if err == nil && !profile.Has(name) {
			err = arm.Invalid(name, "The new profile needs %s.", name)
		}
	}
	return profile, err
}

func resetServicePrincipal(w *resource.Write, _ *clusterState) error {
	const path = "properties.servicePrincipalProfile"
	profile, err := readProfile(w, path, "clientId")
	if err == nil && hasManagedIdentity(w.New.Body) {
		err = arm.Errorf(http.StatusBadRequest, "BadRequest", "The cluster has a managed identity, so it has no service principal to reset.")
	}
	w.New.Body.Set(path, profile)
	return err
}

func (s *Service) resetEntra(w *resource.Write, state *clusterState) error {
	const path = "properties.aadProfile"
	profile, err := readProfile(w, path, "serverAppID", "clientAppID")
	switch {
	case err != nil:
		return err
	case !w.New.Body.Bool("properties.enableRBAC"):
		return aadNeedsRBAC.Refuse("aadProfile", "An aadProfile needs enableRBAC to be true.")
	case w.New.Body.Bool(path + ".managed"):
		return arm.Errorf(http.StatusBadRequest, "BadRequest", "The cluster uses managed Entra sign-in, which has no application to reset. Update its aadProfile instead.")
	}
	profile.Default("tenantID", s.Tenant)
	w.New.Body.Set(path, profile)
	state.Boot.Epoch++
	return nil
}

func stopCluster(w *resource.Write) error {
	if clusterOf(w.Old).Stopped {
		return powerState.Refuse("", "The cluster %q is already stopped.", w.ID.Name())
	}
	return clusterAction(func(_ *resource.Write, state *clusterState) error { state.Stopped = true; return nil })(w)
}

func startCluster(w *resource.Write) error {
	if !clusterOf(w.Old).Stopped {
		return powerState.Refuse("", "The cluster %q is already running.", w.ID.Name())
	}
	resource.EditPrivate(w.New, func(state *clusterState) { state.Stopped, state.PoolOperations = false, nil })
	return nil
}

func abort(w *resource.Write) error {
	if w.New.Operation == "" || w.New.Deleting {
		return nothingToAbort.Refuse("", "%q is %s: it has no operation that can be aborted.", w.ID.Name(), w.New.State)
	}
	w.Tx.Settle(w.New, resource.Canceled, aborted.Refuse("", "The operation was aborted by %s.", w.Caller.Name))
	w.New.Generation++
	return nil
}

func abortCluster(w *resource.Write) error {
	endPoolOperations(w.Tx, w.New, resource.Canceled, aborted.Refuse("", "The cluster's operation was aborted."))
	return abort(w)
}

// endPoolOperations ends those parts of a cluster's operation that still run.
func endPoolOperations(tx *resource.Tx, cluster *resource.Record, state string, cause *arm.Error) {
	for _, pool := range tx.List(poolType, cluster.ID) {
		if slices.Contains(clusterOf(cluster).PoolOperations, pool.Operation) {
			pool = tx.Edit(pool.ID)
			tx.Settle(pool, state, cause)
			pool.Generation++
		}
	}
}

func upgradeNodeImage(w *resource.Write) error {
	cluster, err := editParent(w)
	if err != nil {
		return err
	}
	resource.EditPrivate(w.New, func(p *poolState) {
		// The nodes are replaced even when their image is this week's, so that the roll can be rehearsed.
		p.Build.Image = nodeImage(properties(w.New), time.Now())
		p.Build.Revision++
	})
	return checkPools(w.Tx.View, cluster, clusterOf(cluster).Boot.Version)
}

func deleteMachines(w *resource.Write) error {
	const target = "machineNames"
	if _, err := editParent(w); err != nil {
		return err
	}
	names, p, state := w.Body.Texts(target), properties(w.New), resource.PrivateOf[poolState](w.New)
	if len(names) == 0 {
		return arm.Invalid(target, "Name at least one machine in machineNames.")
	}
	byName := map[string]*machine{}
	for i := range state.Machines {
		byName[machineName(w.New, state.Machines[i])] = &state.Machines[i]
	}
	for _, name := range names {
		m := byName[name]
		if m == nil {
			return arm.Invalid(target, "The pool %q has no machine %q. Its machines are listed at %s/machines.", w.ID.Name(), name, w.ID.Name())
		}
		if m.Leaving == staying {
			shrink(p, m.Size)
		}
		m.Leaving = atOnce
	}
	if p.Text("mode") == "System" && nodeCount(p) < 1 {
		return countRange.Refuse(target, "A System pool must keep at least one machine.")
	}
	settleCount(&poolChange{change: change{p: p}, cluster: arm.Doc{}})
	w.New.SetPrivate(state)
	return nil
}

// shrink takes one machine of a size off what a pool should have.
func shrink(p arm.Doc, size string) {
	for _, entry := range append(p.Objects("virtualMachinesProfile.scale.manual"), p) {
		if (entry.Is("size", size) || entry.Is("vmSize", size)) && entry.Int("count") > 0 {
			entry.Set("count", entry.Int("count")-1)
			return
		}
	}
}

func machineDoc(c *resource.Call, m machine) arm.Doc {
	name := machineName(c.Record, m)
	doc := arm.Doc{"id": spellID(c.Record.ID).Child("machines", name), "name": name, "type": poolType + "/machines", "properties": arm.Doc{
		"resourceId": virtualMachineID(c.View.Get(c.ID.Parent()), c.Record, m),
		"network":    arm.Doc{"ipAddresses": []arm.Doc{{"family": "IPv4", "ip": m.Address}}},
	}}
	if m.Zone != "" {
		doc["zones"] = []string{m.Zone}
	}
	if strings.HasSuffix(c.APIVersion, "-preview") {
		doc.Set("properties.kubernetes.currentOrchestratorVersion", m.Build.Version)
		doc.Set("properties.provisioningState", machineState(c.Record, m))
		doc["aksleDown"] = poolOf(c.Record).isDown(m)
		doc["aksleSimulated"] = !clusterOf(c.View.Get(c.ID.Parent())).RealNodes || isWindows(properties(c.Record))
	}
	return doc
}

func machineState(pool *resource.Record, m machine) string {
	switch {
	case m.Leaving != staying:
		return resource.Deleting
	case m.Index < poolOf(pool).Joined:
		return resource.Succeeded
	case pool.State == resource.Failed || pool.State == resource.Canceled:
		return pool.State
	}
	return resource.Creating
}

func listMachines(_ context.Context, c *resource.Call) (any, error) {
	docs := []arm.Doc{}
	for _, m := range poolOf(c.Record).Machines {
		docs = append(docs, machineDoc(c, m))
	}
	return arm.Doc{"value": docs}, nil
}

func readMachine(_ context.Context, c *resource.Call) (any, error) {
	for _, m := range poolOf(c.Record).Machines {
		if arm.ID(machineName(c.Record, m)).Is(arm.ID(c.Args[0])) {
			return machineDoc(c, m), nil
		}
	}
	return nil, arm.NotFound(c.ID.Child("machines", c.Args[0]))
}
