// Package asaks holds what an API server of AKS does beyond Kubernetes, mostly through webhooks of Microsoft's.
// Here it runs inside the API server.
package asaks
