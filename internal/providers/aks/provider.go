package aks

import (
	"net/http"
	"slices"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
	"github.com/aksle-dev/aksle/internal/arm/schema"
	"github.com/aksle-dev/aksle/internal/providers/aks/admit"
	"github.com/aksle-dev/aksle/internal/providers/aks/agentpool"
	"github.com/aksle-dev/aksle/internal/providers/aks/binding"
	"github.com/aksle-dev/aksle/internal/providers/aks/command"
	"github.com/aksle-dev/aksle/internal/providers/aks/infrastructure"
	"github.com/aksle-dev/aksle/internal/providers/aks/maintenance"
	"github.com/aksle-dev/aksle/internal/providers/aks/model"
	"github.com/aksle-dev/aksle/internal/providers/aks/namespace"
	"github.com/aksle-dev/aksle/internal/providers/aks/present"
	"github.com/aksle-dev/aksle/internal/providers/aks/snapshot"
	"github.com/aksle-dev/aksle/internal/shell"
)

var poolMissing = arm.NewRule("pool-missing", 404, "NotFound", arm.Recorded,
	"The cluster has no such pool.").WithSubcode("GetAgentPool_NotFound_HCPServerError")

// Provider declares the types and routes.
func (s *Service) Provider() resource.Provider {
	admitter := s.admitter()
	pools := agentpool.Reconciler{Repository: s.Repository, Use: s.use}
	commands := command.Runner{Repository: s.Repository, Use: s.Use, Authenticate: s.Directory.Authenticate, Check: shell.Check}
	clusterSupport, poolSupport := admit.Support()
	// It is open for fleets, deployment safeguards and the types of previews, which are only stored.
	return resource.Provider{Namespace: model.Namespace, Open: true, Routes: append(regionRoutes(s.versions(s.CreateReal)), s.censusRoute()),
		Types: []*resource.Type{
			{
				Name: model.ClusterType, WireName: model.Namespace + "/ManagedClusters", SpellID: model.SpellID, Tracked: true,
				Fields: admit.ClusterFields, Links: admit.ClusterLinks, Pace: resource.Background, Patch: resource.PatchTags, ETagAt: "eTag",
				Support: clusterSupport, Join: present.JoinPools, Present: present.Cluster, Notices: s.standingNotices,
				Admit: admitter.Cluster, Actions: slices.Concat(s.clusterActions(admitter), commands.Actions(), present.History(missingChild)),
				Reconcile: s.reconcileCluster, AlsoDeletes: nodeGroupOf, Finalize: s.finalizeCluster, RunsProcesses: true,
				Rehearse: func(cluster *resource.Record) { model.EditCluster(cluster, (*model.ClusterState).Apply) },
				Abandon: func(tx *resource.Tx, cluster *resource.Record, cause *arm.Error) {
					abandonCluster(tx, cluster, resource.Failed, cause)
				},
			},
			{
				Name: model.PoolType, SpellID: model.SpellID, Fields: admit.PoolFields, Links: admit.PoolLinks, Pace: resource.Background,
				ETagAt: "properties.eTag", Support: poolSupport, Missing: missingPool, Join: present.JoinPowerState, Present: present.Pool,
				Admit: admitter.Pool, AdmitDelete: admit.PoolDeletion, Actions: append(s.poolActions(admitter), present.History(missingChild)...),
				Reconcile: pools.Reconcile, Finalize: pools.Finalize, Removed: infrastructure.RemoveScaleSet,
				Abandon: func(_ *resource.Tx, pool *resource.Record, _ *arm.Error) { agentpool.Abandon(pool) },
			},
			{
				Name: model.MaintenanceType, Fields: &schema.Fields{Table: model.MaintenanceType}, Stateless: true, CreateStatus: http.StatusOK,
				Admit: maintenance.Admit, Present: present.Child, Missing: missingChild, Support: maintenance.Support,
			},
			namespace.Type(s.Use, resource.Action{
				Method: http.MethodPost, Path: "listCredential", Summary: "Returns a kubeconfig for the namespace, which signs in through Entra.",
				Read: s.listNamespaceCredential,
			}),
			binding.TrustedAccess(s.Use), binding.Identities(), snapshot.Type(), PrivateLink.Connections("Shown on the private endpoint."),
			commands.Type(),
			{Name: model.ProvisionedType, Reconcile: pools.Reconcile},
			{Name: model.SpareType, Reconcile: s.spares.reconcile, Finalize: s.destroyPlane},
		}}
}

func (s *Service) admitter() admit.Admitter {
	return admit.Admitter{
		Tenant: s.Tenant, Versions: s.versions, CreateReal: s.CreateReal, VCPUQuota: s.VCPUQuota, NewPlane: s.newPlane,
		CheckNodes: s.checkRealNodes, CheckKey: s.CheckKey,
	}
}

func missingPool(id arm.ID) error {
	return poolMissing.Refuse("", "The cluster %q has no pool %q.", id.Parent().Name(), id.Name())
}

var childMissing = arm.NewRule("child-missing", 404, "NotFound", arm.Recorded,
	"There is no such maintenance configuration or machine.")

func missingChild(id arm.ID) error {
	return childMissing.Refuse("", "%q has no %s named %q.", id.Parent().Name(), arm.ID(id.Type()).Name(), id.Name())
}
