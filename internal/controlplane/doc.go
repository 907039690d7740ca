// Package controlplane runs one Kubernetes control plane as child processes. It knows nothing of ARM.
//
// A Plane is open (it has its address, and nothing runs), starting (all three components run, and a gate holds back
// two of them until the API server is ready), running, or closed. Apply moves it towards running, through a fresh
// start if its Boot has changed. The caller keeps Apply and Close from overlapping. Plane.mu guards only what other
// goroutines read meanwhile: the children and the clients.
package controlplane
