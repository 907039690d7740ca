// Package reconcile watches records, claims them for a server, runs their reconcilers, and settles their operations.
//
// A record has at most one run at a time, since the queue hands each key out once. A rise of its generation
// cancels that run and queues the next. engine.mu guards only the map of running work. A run writes through
// Work.Update, which refuses once the record has newer work or another holder, so a run that was overtaken
// changes nothing.
package reconcile
