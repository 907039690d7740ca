// Package aks is Microsoft.ContainerService: its declarations and actions, the cluster's reconciler, and what
// tells the host how to run each cluster.
//
// Admission (admit) records what is wanted. The host runs a cluster as its target says: what the running operation
// wants, or else what is applied. Once the control plane is seen to run so, the reconciler records it as applied,
// and only then are clients told of a new version, key or power state. An operation that ends before that drops
// what it wanted, and the host goes back.
//
// The only lock here is portsMu, under which a cluster's newest record is read and its port is set.
package aks
