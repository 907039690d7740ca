// Package aks is Microsoft.ContainerService: managed clusters, their pools, and the Kubernetes behind them.
package aks

import (
	"context"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"k8s.io/client-go/rest"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
	"github.com/aksle-dev/aksle/internal/nodes"
	"github.com/aksle-dev/aksle/internal/store"
)

// The provider's types.
const (
	namespace       = "Microsoft.ContainerService"
	ClusterType     = namespace + "/managedClusters"
	poolType        = ClusterType + "/agentPools"
	maintenanceType = ClusterType + "/maintenanceConfigurations"
	spareType       = "spare"
)

// Directory knows who callers are and what they may do.
type Directory interface {
	Authenticate(view *resource.View, token, audience string) (resource.Caller, error)
	AllowsData(view *resource.View, caller resource.Caller, action string, scope arm.ID) bool
}

// Config is what the provider needs from the server.
type Config struct {
	Repository *resource.Repository
	Store      *store.Store
	Directory  Directory
	// Nodes are simulated. RealNodes may be nil if no cluster has them, and CreateReal gives them to new clusters.
	Nodes, RealNodes nodes.Provider
	CreateReal       bool
	// Dir holds a folder for each control plane.
	Dir    string
	Tenant string
	// Endpoint is the server's base URL. Its host is also that of public clusters.
	Endpoint string
	// ListenHost and PrivateHost are the addresses on which public and private clusters listen.
	ListenHost, PrivateHost string
	// TokenCommand is the program that kubeconfigs for Entra sign-in run.
	TokenCommand string
	// Spares is how many control planes are kept started for the next creates.
	Spares int
	// Memory is the budget, in bytes, of the server and its children.
	Memory int64
	// ClusterQuota is how many bytes one cluster may hold in the store.
	ClusterQuota int64
	// DialPeer connects to a cluster through the other replica that holds it.
	DialPeer func(ctx context.Context, cluster arm.ID) (net.Conn, error)
	// LoopbackOnly says that no other machine can reach the server.
	LoopbackOnly bool

	// WhileAwake, if set, runs beside each cluster that this server runs. Its context ends when the cluster's
	// control plane sleeps, stops or restarts. Its connections do not keep the cluster awake.
	WhileAwake func(ctx context.Context, cluster arm.ID, config *rest.Config)
	// WakeEvery, if set, says how long a cluster may sleep before WhileAwake has work to do, or 0 for ever.
	WakeEvery func(view *resource.View, cluster arm.ID) time.Duration
}

// Service is the provider, and the clusters that this server runs.
type Service struct {
	Config
	host   *host
	ports  *frontPorts
	spares *spares
}

// New makes the service. Nothing runs until Run.
func New(config Config) *Service {
	s := &Service{Config: config}
	s.host, s.ports, s.spares = newHost(s), newFrontPorts(s), newSpares(s)
	return s
}

// Run keeps spares, the memory budget and the clusters' quotas until ctx ends.
func (s *Service) Run(ctx context.Context) {
	var keepers sync.WaitGroup
	for _, keep := range []func(context.Context){s.spares.keep, s.host.keepBudget, s.host.keepQuotas} {
		keepers.Go(func() { keep(ctx) })
	}
	keepers.Wait()
}

// Close stops all clusters' processes.
func (s *Service) Close() { s.host.close() }

// Provider declares the types and routes.
func (s *Service) Provider() resource.Provider {
	return resource.Provider{Namespace: namespace, Routes: versionRoutes(s.offer(s.CreateReal)), Types: []*resource.Type{
		{
			Name: ClusterType, WireName: namespace + "/ManagedClusters", SpellID: spellID, Tracked: true, Heavy: true,
			Fields: clusterFields, Pace: resource.Background, Patch: resource.PatchTags, ETagAt: "eTag", Support: clusterSupport, Lacks: clusterLacks,
			Join: joinPools, Present: presentCluster, Admit: s.admitCluster, Actions: s.clusterActions(),
			Reconcile: s.reconcileCluster, Finalize: s.finalizeCluster,
			Abandon: func(tx *resource.Tx, cluster *resource.Record, cause *arm.Error) {
				endPoolOperations(tx, cluster, resource.Failed, cause)
			},
		},
		{
			Name: poolType, SpellID: spellID, Fields: poolFields, Pace: resource.Background, ETagAt: "properties.eTag", Support: poolSupport,
			Missing: missingPool, Join: joinPowerState, Admit: s.admitPool, AdmitDelete: admitPoolDelete, Actions: s.poolActions(),
			Reconcile: s.reconcilePool, Finalize: s.finalizePool,
		},
		{
			Name: maintenanceType, Fields: maintenanceFields, Stateless: true, CreateStatus: http.StatusOK, Admit: admitMaintenance, Inert: true,
		},
		{Name: spareType, Reconcile: s.spares.reconcile, Finalize: s.destroyPlane},
	}}
}

// spellID writes "resourcegroups" in lower case, as AKS does.
func spellID(id arm.ID) arm.ID {
	return arm.ID(strings.Replace(string(id), "/resourceGroups/", "/resourcegroups/", 1))
}
