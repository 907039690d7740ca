package network

import (
	"errors"
	"io"
	"net"
	"net/netip"
	"sync"
	"time"
)

const (
	maxDatagram = 64 << 10
	maxFlows    = 4096
	flowTimeout = time.Minute
)

// RelayStreams joins each connection to what open returns for it, until the listener is closed.
func RelayStreams(listener net.Listener, open func(client net.Conn) (net.Conn, error)) {
	for {
		client, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			time.Sleep(50 * time.Millisecond) // out of descriptors, for now
			continue
		}
		go func() {
			defer client.Close()
			server, err := open(client)
			if err != nil {
				reset(client)
				return
			}
			defer server.Close()
			var back sync.WaitGroup
			back.Go(func() { pump(client, server) })
			pump(server, client)
			back.Wait()
		}()
	}
}

// pump passes on the end of one direction without ending the other, which some protocols depend on.
func pump(to, from net.Conn) {
	_, err := io.Copy(to, from)
	if tcp, ok := to.(*net.TCPConn); ok && err == nil {
		_ = tcp.CloseWrite()
		return
	}
	reset(to)
	reset(from)
}

func reset(conn net.Conn) {
	if tcp, ok := conn.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0)
	}
	_ = conn.Close()
}

// flow is one client's datagrams to one target.
type flow struct{ client, target netip.AddrPort }

// openFlow returns the connection to a flow's server, and the socket from which answers are sent.
type openFlow func(flow) (server net.Conn, answers *net.UDPConn, err error)

// RelayDatagrams joins each client to what open returns, until the socket is closed.
func RelayDatagrams(socket *net.UDPConn, open func() (net.Conn, error)) {
	relayFlows(socket, func([]byte) netip.AddrPort { return netip.AddrPort{} }, func(flow) (net.Conn, *net.UDPConn, error) {
		server, err := open()
		return server, socket, err
	})
}

func relayFlows(socket *net.UDPConn, targetOf func(control []byte) netip.AddrPort, open openFlow) {
	var mu sync.Mutex
	servers := map[flow]net.Conn{}
	serverOf := func(f flow) net.Conn {
		mu.Lock()
		defer mu.Unlock()
		if servers[f] != nil || len(servers) >= maxFlows {
			return servers[f]
		}
		server, answers, err := open(f)
		if err != nil {
			return nil
		}
		servers[f] = server
		go func() {
			answer(answers, server, f.client)
			if answers != socket {
				_ = answers.Close()
			}
			mu.Lock()
			defer mu.Unlock()
			delete(servers, f)
		}()
		return server
	}
	data, control := make([]byte, maxDatagram), make([]byte, 128)
	for {
		size, controlSize, _, client, err := socket.ReadMsgUDPAddrPort(data, control)
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			continue
		}
		if server := serverOf(flow{client, targetOf(control[:controlSize])}); server != nil {
			_ = server.SetReadDeadline(time.Now().Add(flowTimeout))
			_, _ = server.Write(data[:size]) // datagrams may be lost
		}
	}
}

func answer(answers *net.UDPConn, server net.Conn, client netip.AddrPort) {
	defer server.Close()
	for data := make([]byte, maxDatagram); ; {
		_ = server.SetReadDeadline(time.Now().Add(flowTimeout))
		size, err := server.Read(data)
		if err != nil {
			return
		}
		_, _ = answers.WriteToUDPAddrPort(data[:size], client)
	}
}
