package network

import (
	"io"
	"net"
	"net/netip"
	"testing"
)

func TestMayReach(t *testing.T) {
	for address, want := range map[string]bool{
		"198.51.100.7": true, "192.168.1.20": true, "::ffff:198.51.100.7": true,
		"127.0.0.1": false, "127.80.1.1": false, "::ffff:127.0.0.1": false, "0.0.0.0": false, "0.0.0.1": false,
		"169.254.169.254": false, "168.63.129.16": false, "224.0.0.251": false, "255.255.255.255": false,
	} {
		if got := mayReach(netip.MustParseAddr(address)); got != want {
			t.Errorf("mayReach(%s) = %t", address, got)
		}
	}
	if mayReach(netip.Addr{}) {
		t.Error("no address at all may be reached")
	}
}

func listen(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

func TestAnswerOutlivesTheEndOfItsRequest(t *testing.T) {
	server, front := listen(t), listen(t)
	go func() {
		if conn, err := server.Accept(); err == nil {
			request, _ := io.ReadAll(conn)
			_, _ = conn.Write(append(request, " answered"...))
			_ = conn.Close()
		}
	}()
	go RelayStreams(front, func(net.Conn) (net.Conn, error) { return net.Dial("tcp", server.Addr().String()) })

	client, err := net.DialTCP("tcp", nil, front.Addr().(*net.TCPAddr))
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	_, _ = client.Write([]byte("asked"))
	_ = client.CloseWrite()
	if answer, err := io.ReadAll(client); string(answer) != "asked answered" {
		t.Fatalf("got %q, %v", answer, err)
	}
}
