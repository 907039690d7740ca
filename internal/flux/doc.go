// Package flux reconciles Flux's objects in one cluster, whoever wrote them, as the Flux that Azure ships would. It
// runs in the server for an AKS cluster, and in the agent for an Arc cluster.
//
// Informers see every object, and each has a worker: a goroutine that makes one pass at a time. A worker is
//
//   - idle, until its interval ends or it is woken: by a new spec, a request to reconcile, or a change in an object
//     that its last pass read;
//   - in a pass, whose long waits end when a new spec or revision supersedes it;
//   - stopped, once its object has gone.
//
// Engine.mu guards the workers, the artifacts and those fields of a worker that say so. It is never held during a
// request, or while one of the Options' functions runs. All other fields of a worker belong to its own goroutine.
//
// All that must outlive the engine is in the objects' status. Artifacts and builds are in memory, and are made again.
// A panic fails the object whose pass it was.
package flux
