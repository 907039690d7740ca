// Package tunnel carries streams of bytes between connections.
package tunnel

import (
	"io"
	"net"
)

// Splice copies both ways until either side ends, then closes both.
func Splice(a, b net.Conn) {
	ended := make(chan struct{}, 2)
	pump := func(to, from net.Conn) {
		_, _ = io.Copy(to, from) // however it ends, the stream is over
		ended <- struct{}{}
	}
	go pump(a, b)
	go pump(b, a)
	<-ended
	_, _ = a.Close(), b.Close()
	<-ended
}
