package hosting

import (
	"net"
	"net/netip"
	"testing"
)

type callerAt struct {
	net.Conn
	address string
}

func (c callerAt) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.ParseIP(c.address)} }

func TestAuthorizedRanges(t *testing.T) {
	for _, c := range []struct {
		ranges            []string
		caller            string
		loopbackOnly      bool
		admitted, excused bool
	}{
		{nil, "198.51.100.1", false, true, false},
		{[]string{"198.51.100.0/24"}, "198.51.100.1", false, true, false},
		{[]string{"198.51.100.2/32"}, "198.51.100.1", false, false, false},
		{[]string{"198.51.100.0/24"}, "127.0.0.1", false, false, false},
		{[]string{"198.51.100.0/24"}, "127.0.0.1", true, true, true},
		{[]string{"198.51.100.0/24", "127.0.0.2/32"}, "127.0.0.1", true, false, false},
	} {
		ports, open := &Ports{LoopbackOnly: c.loopbackOnly}, &port{}
		for _, text := range c.ranges {
			open.Ranges = append(open.Ranges, netip.MustParsePrefix(text))
		}
		admitted, excused := ports.admits(open, callerAt{address: c.caller}), ports.Excuses(open.Ranges)
		if admitted != c.admitted || excused != c.excused {
			t.Errorf("%+v: admitted %t, excused %t", c, admitted, excused)
		}
	}
}
