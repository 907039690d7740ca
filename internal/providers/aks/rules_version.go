package aks

import (
	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
)

var (
	versionUnsupported = arm.NewRule("version-unsupported", 400, "K8sVersionNotSupported", arm.Reported, "The Kubernetes version is not on offer.")
	versionSkips       = arm.NewRule("version-skip-minor", 400, "OperationNotAllowed", arm.Reported, "An upgrade skips a minor version, without long-term support.")
	versionDowngrade   = arm.NewRule("version-downgrade", 400, "OperationNotAllowed", arm.Reported, "A version is lowered, even by a patch.")
	poolSkew           = arm.NewRule("pool-skew", 400, "NodePoolMcVersionIncompatible", arm.Reported, "A pool is newer than its control plane, or more than three minor versions older.")
	poolVersionsMixed  = arm.NewRule("pool-versions-mixed", 400, "NotAllAgentPoolOrchestratorVersionSpecifiedAndUnchanged", arm.Reported,
		"An upgrade of a cluster gives versions for only some pools, or one that is neither the pool's nor the control plane's.")
)

// targetVersion resolves what was typed. An alias that has not changed does not start an upgrade.
func targetVersion(c change, path, current string) (string, error) {
	if !c.changed(path) {
		return current, nil
	}
	version, ok := c.versions.resolve(c.p.Text(path))
	if !ok {
		return "", versionUnsupported.Refuse(path, "The version %q is not on offer. The versions are %s; a minor version alone means its newest patch.", c.p.Text(path), c.versions.describe())
	}
	if current != "" && older(version, current) {
		return "", versionDowngrade.Refuse(path, "The version cannot go down from %s to %s.", current, version)
	}
	return version, nil
}

func admitClusterVersion(c *clusterChange, current string) (string, error) {
	version, err := targetVersion(c.change, "kubernetesVersion", current)
	if err == nil && current != "" && minorsBetween(current, version) > 1 && !c.p.Is("supportPlan", longTermSupport) {
		err = versionSkips.Refuse("kubernetesVersion", "An upgrade from %s to %s skips a minor version. From %s you can go to %v.", current, version, current, c.versions.upgradesFrom(current))
	}
	return version, err
}

func admitPoolVersion(c *poolChange, current, controlPlane string, followsCluster bool) (string, error) {
	const path = "orchestratorVersion"
	if !c.p.Has(path) && (c.creating() || followsCluster) {
		c.p.Set(path, c.cluster.Get("kubernetesVersion"))
		return controlPlane, nil
	}
	c.p.Default(path, c.old.Get(path))
	if c.p.Text(path) == minorOf(controlPlane) && c.changed(path) {
		return controlPlane, nil // the minor version's newest patch may be beyond the control plane
	}
	return targetVersion(c.change, path, current)
}

func checkSkew(pool *resource.Record, controlPlane string) error {
	if version := poolOf(pool).Build.Version; !fitsControlPlane(version, controlPlane) {
		return poolSkew.Refuse("agentPoolProfile.orchestratorVersion",
			"The pool %q at %s cannot run with a control plane at %s. It must be no newer, and at most %d minor versions older.", pool.ID.Name(), version, controlPlane, maxSkew)
	}
	return nil
}

// checkVersionsTogether holds an update of a cluster to AKS's three forms of upgrade: no pool names a version,
// and all follow the control plane; or all do, and each keeps its own or takes the control plane's.
func checkVersionsTogether(w *resource.Write, versions offer, profiles []arm.Doc, controlPlane string) error {
	named, moved := 0, w.New.State == upgrading
	for _, profile := range profiles {
		typed := profile.Text("orchestratorVersion")
		if typed == "" {
			continue
		}
		named++
		pool := w.Tx.Get(w.ID.Child("agentPools", profile.Text("name")))
		version, offered := versions.resolve(typed)
		if !offered || typed == properties(pool).Text("orchestratorVersion") || version == poolOf(pool).Build.Version {
			continue
		}
		if moved = true; older(version, controlPlane) {
			return poolVersionsMixed.Refuse("agentPoolProfiles", "Through its cluster, the pool %q can keep its version or take the control plane's, %s, but not %s. Use the agentPools API.",
				pool.ID.Name(), controlPlane, typed)
		}
	}
	if moved && named > 0 && named < len(profiles) {
		return poolVersionsMixed.Refuse("agentPoolProfiles", "Give orchestratorVersion for all pools or for none; %d of %d have one.", named, len(profiles))
	}
	return nil
}
