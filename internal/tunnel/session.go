package tunnel

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"time"

	"github.com/coder/websocket"
	"github.com/hashicorp/yamux"
)

// Channel says with whose rights a stream's requests reach the cluster. It is the stream's first byte, written
// before any request, so nothing in a request can choose it.
type Channel byte

const (
	// Callers carries users' requests. Each holds a token of the cluster's, or names whom to impersonate.
	Callers Channel = 'c'
	// Management carries the server's own requests, for GitOps, with the agent's rights.
	Management Channel = 'm'
)

// The headers with which the server names a caller that it has authenticated.
const (
	UserHeader  = "Aksle-User"
	GroupHeader = "Aksle-Group"
)

// Host stands for the cluster in the URLs of requests that go through a session.
const Host = "cluster.aksle.invalid"

// Session carries many streams over an agent's WebSocket. The agent opens one, for its reports.
// The server opens the others, and speaks HTTP/1.1 on them.
type Session struct{ *yamux.Session }

// ServerSession begins the server's side, which ends with ctx.
func ServerSession(ctx context.Context, socket *websocket.Conn) (Session, error) {
	config := sessionConfig()
	config.EnableKeepAlive = false // it listens for reports instead
	session, err := yamux.Server(websocket.NetConn(ctx, socket, websocket.MessageBinary), config)
	return Session{session}, err
}

// AgentSession begins the agent's side, which ends with ctx, or when the server stops answering.
func AgentSession(ctx context.Context, socket *websocket.Conn) (Session, error) {
	session, err := yamux.Client(websocket.NetConn(ctx, socket, websocket.MessageBinary), sessionConfig())
	return Session{session}, err
}

// ParentSession begins the server's side of a session with one of its jobs, whose requests it serves.
func ParentSession(line net.Conn) (Session, error) { return localSession(yamux.Server, line) }

// ChildSession begins the job's side.
func ChildSession(line net.Conn) (Session, error) { return localSession(yamux.Client, line) }

func localSession(begin func(io.ReadWriteCloser, *yamux.Config) (*yamux.Session, error), line net.Conn) (Session, error) {
	config := sessionConfig()
	config.EnableKeepAlive = false // the line closes with either process
	session, err := begin(line, config)
	return Session{session}, err
}

func sessionConfig() *yamux.Config {
	config := yamux.DefaultConfig()
	config.KeepAliveInterval, config.ConnectionWriteTimeout = Heartbeat, Silence-Heartbeat
	config.AcceptBacklog, config.LogOutput = 64, io.Discard
	return config
}

// Transport sends requests to the agent on one channel.
func (s Session) Transport(channel Channel) *http.Transport {
	return &http.Transport{
		DisableCompression: true, MaxIdleConnsPerHost: 16, IdleConnTimeout: time.Minute,
		DialContext: func(context.Context, string, string) (net.Conn, error) {
			conn, err := s.Open()
			if err != nil {
				return nil, err
			}
			if _, err := conn.Write([]byte{byte(channel)}); err != nil {
				_ = conn.Close()
				return nil, err
			}
			return stream{conn, channel}, nil
		},
	}
}

// Serve answers the server's requests until the session ends.
func (s Session) Serve(handlers map[Channel]http.Handler) error {
	type channelKey struct{}
	server := &http.Server{
		ErrorLog: log.New(io.Discard, "", 0),
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			return context.WithValue(ctx, channelKey{}, conn.(stream).channel)
		},
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if handler := handlers[r.Context().Value(channelKey{}).(Channel)]; handler != nil {
				handler.ServeHTTP(w, r)
			} else {
				Refuse(w, http.StatusNotImplemented, "The cluster's agent is too old for this request.")
			}
		}),
	}
	return server.Serve(streams(s))
}

// streams is a listener that reads each stream's channel.
type streams struct{ *yamux.Session }

func (l streams) Accept() (net.Conn, error) {
	for {
		conn, err := l.Session.Accept()
		if err != nil {
			return nil, err
		}
		var channel [1]byte
		if _, err := io.ReadFull(conn, channel[:]); err == nil {
			return stream{conn, Channel(channel[0])}, nil
		}
		_ = conn.Close()
	}
}

type stream struct {
	net.Conn
	channel Channel
}

// Close also ends a waiting Read, which yamux's own leaves to the other side.
func (s stream) Close() error {
	_ = s.SetDeadline(time.Unix(1, 0)) // never fails
	return s.Conn.Close()
}
