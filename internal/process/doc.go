// Package process runs linked components as children of this executable, and keeps them running.
// It also runs jobs, which are children that do one thing and end.
//
// A Child is running (it has a PID), waiting to be restarted (it may have a Failure), or stopped for good. One
// goroutine moves it between these, and Child.mu guards only what that goroutine publishes. The sizes of all jobs
// share one lock, under which nothing blocks.
package process
