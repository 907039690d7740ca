// Package pause makes the program that holds a pod's namespaces open. It ignores SIGCHLD, which makes the kernel
// collect the pod's orphans, and then sleeps until it is killed.
//
// As a few instructions it takes a few pages of each pod, where a Go program would take megabytes. They stand in the
// .s files here. Go's assembler builds them into this executable, and Program copies them out into one of their own.
package pause
