package aks

import (
	"crypto/rand"
	"net/netip"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
	"github.com/aksle-dev/aksle/internal/controlplane"
	"github.com/aksle-dev/aksle/internal/pki"
)

// clusterState is the private part of a cluster's record, and of a spare's.
type clusterState struct {
	// Plane names the control plane's folder and etcd prefix. It is never used twice.
	Plane string            `json:"plane"`
	Boot  controlplane.Boot `json:"boot"`
	// Furnished says that the control plane has started once and holds what every cluster comes with.
	Furnished bool               `json:"furnished,omitempty"`
	Accounts  map[string]account `json:"accounts"`
	// RealNodes says that its Linux nodes run containers. It never changes.
	RealNodes bool `json:"realNodes,omitempty"`

	Port    int  `json:"port,omitempty"`
	Stopped bool `json:"stopped,omitempty"`
	// Applied is the last generation at which the control plane was seen to run as the record says.
	Applied int64 `json:"applied,omitempty"`
	// PoolOperations are the parts of the running operation.
	PoolOperations []string `json:"poolOperations,omitempty"`
	// WakeAt is when a sleeping cluster next has work of its own.
	WakeAt time.Time `json:"wakeAt,omitzero"`
}

// account is a local credential. It is stored, so that every request for it gives the same kubeconfig.
type account struct {
	pki.Pair
	Token string `json:"token"`
}

// The roles that have local credentials.
const (
	adminRole      = "clusterAdmin"
	userRole       = "clusterUser"
	monitoringRole = "clusterMonitoringUser"
)

// As on AKS, the user is an administrator too until the cluster uses Entra.
var accountSubjects = map[string]pki.Subject{
	adminRole:      {Name: "masterclient", Groups: []string{"system:masters"}},
	userRole:       {Name: "masterclient", Groups: []string{"system:masters"}},
	monitoringRole: {Name: monitoringRole},
}

func (s *Service) newClusterState(shape controlplane.Shape) (*clusterState, error) {
	keys, err := controlplane.NewKeys()
	if err != nil {
		return nil, err
	}
	plane := uuid.NewString()
	state := &clusterState{Plane: plane, RealNodes: s.CreateReal, Boot: controlplane.Boot{Shape: shape, Keys: keys, Issuer: s.issuerURL(plane)}}
	return state, state.issueAccounts()
}

// issueAccounts makes the missing accounts, and renews the certificates that are due.
func (c *clusterState) issueAccounts() (err error) {
	if c.Accounts == nil {
		c.Accounts = map[string]account{}
	}
	for role, subject := range accountSubjects {
		current := c.Accounts[role]
		if current.Token == "" {
			current.Token = rand.Text() + rand.Text()
		}
		if current.Due(time.Now()) {
			if current.Pair, err = c.Boot.Keys.AccountsCA.Issue(subject); err != nil {
				return err
			}
		}
		c.Accounts[role] = current
	}
	return nil
}

// poolState is the private part of a pool's record.
type poolState struct {
	// Order is the pool's place in agentPoolProfiles.
	Order int `json:"order"`
	// Build is what every machine should be.
	Build     build     `json:"build"`
	Machines  []machine `json:"machines,omitempty"`
	NextIndex int       `json:"nextIndex,omitempty"`
	// Joined is the index below which every machine has had its node.
	Joined int `json:"joined,omitempty"`
	// DownZones have an injected outage.
	DownZones []string `json:"downZones,omitempty"`
	// PickedSize says that the user named no VM size.
	PickedSize bool `json:"pickedSize,omitempty"`
	// Force says that the pool's deletion ignores disruption budgets.
	Force bool `json:"force,omitempty"`
}

// build is what a machine is made from. A machine of another build than its pool's is replaced.
type build struct {
	Version string `json:"version"`
	Image   string `json:"image"`
	// Revision is raised to replace machines for any other reason.
	Revision int `json:"revision,omitempty"`
}

// machine is one node of a pool. It is stored before its node exists, and until that is gone.
type machine struct {
	Index   int        `json:"index"`
	Build   build      `json:"build"`
	Size    string     `json:"size"`
	Zone    string     `json:"zone,omitempty"`
	Address netip.Addr `json:"address"`
	// FirstPodAddress begins the machine's block in a subnet. With an overlay it has PodCIDRs instead.
	FirstPodAddress netip.Addr     `json:"firstPodAddress,omitzero"`
	PodCIDRs        []netip.Prefix `json:"podCidrs,omitempty"`
	// Deallocated marks a Spot machine that has been evicted, and stays.
	Deallocated bool      `json:"deallocated,omitempty"`
	Leaving     departure `json:"leaving,omitempty"`
}

// departure says how a machine leaves its pool.
type departure string

const (
	staying    departure = ""
	afterDrain departure = "drain"
	atOnce     departure = "now"
)

func clusterOf(record *resource.Record) *clusterState { return resource.Peek[clusterState](record) }
func poolOf(record *resource.Record) *poolState       { return resource.Peek[poolState](record) }

func properties(record *resource.Record) arm.Doc { return record.Body.Object("properties") }

// poolsOf returns a cluster's pools in the order in which they were made.
func poolsOf(view *resource.View, cluster arm.ID) []*resource.Record {
	pools := view.List(poolType, cluster)
	order := make(map[*resource.Record]int, len(pools))
	for _, pool := range pools {
		order[pool] = poolOf(pool).Order
	}
	slices.SortStableFunc(pools, func(a, b *resource.Record) int { return order[a] - order[b] })
	return pools
}
