// Package real provides nodes whose pods run.
//
// A Provider opens a fleet for each cluster. The fleet holds at most one site, which is the cluster's machines with
// their network, DNS, load balancers and volumes. SetNetwork opens a site; Stop, new keys, or a change to network
// policy close it. A closed site is never used again.
//
// Locks: fleet.mu guards only the pointer to the site. site.mu guards the members, and is held while a machine is
// started or given firewall rules, but not while one is awaited or stopped. balancer.mu guards the open sockets.
// None is taken while another is held.
package real
