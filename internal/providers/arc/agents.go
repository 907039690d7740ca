package arc

import (
	"bufio"
	"cmp"
	"context"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/api"
	"github.com/aksle-dev/aksle/internal/arm/resource"
	"github.com/aksle-dev/aksle/internal/tunnel"
)

// rivalTimeout is how long a connected agent has to show that it is alive, when another wants its place.
const rivalTimeout = 5 * time.Second

var (
	// One answer for both, since anyone may ask.
	errUnproved = errors.New("there is no such connected cluster, or its agentPublicKeyCertificate is not this agent's key")
	errTaken    = errors.New("another agent is connected for this cluster")
)

// serveAgent lasts as long as the agent's connection.
func (s *Service) serveAgent(w http.ResponseWriter, r *http.Request) {
	socket, err := websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: []string{tunnel.Protocol}})
	if err != nil {
		return // Accept has answered
	}
	defer func() { _ = socket.CloseNow() }()
	if socket.Subprotocol() != tunnel.Protocol {
		_ = socket.Close(websocket.StatusProtocolError,
			"upgrade the agent to the server's release of aksle: the server speaks "+tunnel.Protocol)
		return
	}
	socket.SetReadLimit(tunnel.MaxMessage)
	l := &link{private: api.IsPrivate(r.Context()), ready: make(chan struct{}), ended: make(chan struct{})}
	l.ctx, l.cut = context.WithCancelCause(r.Context())
	defer func() {
		l.cut(nil)
		close(l.ended)
		s.wake()
	}()
	if s.handshake(l, socket) == nil {
		slog.Info("agent connected", "id", l.cluster)
		s.hold(l, socket)
		slog.Info("agent disconnected", "id", l.cluster, "cause", context.Cause(l.ctx))
	}
}

func (s *Service) handshake(l *link, socket *websocket.Conn) error {
	ctx, cancel := context.WithTimeout(l.ctx, tunnel.HandshakeTimeout)
	defer cancel()
	challenge := tunnel.NewChallenge()
	if err := wsjson.Write(ctx, socket, challenge); err != nil {
		return err
	}
	var hello tunnel.Hello
	if err := wsjson.Read(ctx, socket, &hello); err != nil {
		return err
	}
	err := s.identify(ctx, l, challenge, hello)
	if err == nil {
		err = s.seat(ctx, l)
	}
	if err != nil {
		_ = wsjson.Write(ctx, socket, tunnel.Verdict{Refusal: err.Error()}) // the connection ends either way
		return err
	}
	return wsjson.Write(ctx, socket, tunnel.Verdict{})
}

// identify ties the link to the cluster whose key the agent proves.
func (s *Service) identify(ctx context.Context, l *link, challenge tunnel.Challenge, hello tunnel.Hello) error {
	view, err := s.Repository.Read(ctx)
	if err != nil {
		return errors.New("the server cannot read its store")
	}
	cluster := view.Get(arm.CleanID(hello.Cluster))
	if !cluster.Is(ClusterType) {
		return errUnproved
	}
	der := resource.Peek[state](cluster).Key
	if key, err := x509.ParsePKCS1PublicKey(der); err != nil || !challenge.ProvedBy(hello, key) {
		return errUnproved
	}
	l.cluster, l.uid, l.key, l.since = cluster.ID, cluster.UID, der, timestamp(time.Now())
	l.heard.Store(&heard{hello.Report, time.Now()})
	return s.objection(view, l)
}

// seat makes the link its cluster's. An agent that still answers keeps its place, so that two do not take turns.
func (s *Service) seat(ctx context.Context, l *link) error {
	rival := s.latestLink(l.uid)
	if rival != nil {
		if rival.live() && s.objection(s.Repository.Current(), rival) == nil && rival.answers() {
			return errTaken
		}
		rival.cut(errors.New("another agent has taken its place"))
		select {
		case <-rival.ended:
		case <-ctx.Done():
			return errTaken
		}
	}
	if err := s.claim(ctx, l); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if latest := s.links[l.uid]; latest != nil && latest != rival {
		return errTaken
	}
	s.links[l.uid] = l
	return nil
}

func (l *link) answers() bool {
	answer := make(chan error, 1)
	go func() { _, err := l.session.Ping(); answer <- err }()
	select {
	case err := <-answer:
		return err == nil
	case <-time.After(rivalTimeout):
		return false
	}
}

// claim makes this server the cluster's holder, so that requests and the work below the cluster come here.
func (s *Service) claim(ctx context.Context, l *link) error {
	return s.Repository.Update(ctx, func(tx *resource.Tx) error {
		if err := s.objection(tx.View, l); err != nil {
			return err
		}
		switch cluster := tx.Get(l.cluster); {
		case cluster.Holder == s.Repository.Self():
		case cluster.Body.Is(statusField, connected) && tx.Member(cluster.Holder) != nil:
			return errTaken
		default:
			tx.Edit(l.cluster).Holder = s.Repository.Self()
		}
		return nil
	})
}

// hold keeps the tunnel until the agent goes or is cut off.
func (s *Service) hold(l *link, socket *websocket.Conn) {
	var err error
	if l.session, err = tunnel.ServerSession(l.ctx, socket); err != nil {
		l.cut(err)
		return
	}
	l.callers, l.management = l.session.Transport(tunnel.Callers), l.session.Transport(tunnel.Management)
	close(l.ready)
	s.wake()

	var beside sync.WaitGroup
	if s.WhileConnected != nil {
		beside.Go(func() { s.WhileConnected(l.ctx, l.cluster, l.restConfig(), neverSleeps) })
	}
	l.cut(s.hearReports(l))
	s.wake()
	_ = l.session.Close()
	beside.Wait()
}

// hearReports returns why the reports have ended.
func (s *Service) hearReports(l *link) error {
	silence := time.AfterFunc(tunnel.Silence, func() { l.cut(fmt.Errorf("it was silent for %s", tunnel.Silence)) })
	defer silence.Stop()
	stream, err := l.session.Accept()
	if err != nil {
		return err
	}
	lines := bufio.NewScanner(stream)
	lines.Buffer(make([]byte, 512), tunnel.MaxMessage)
	for lines.Scan() {
		latest := &heard{at: time.Now()}
		if err := json.Unmarshal(lines.Bytes(), &latest.Report); err != nil {
			return fmt.Errorf("read its report: %w", err)
		}
		silence.Reset(tunnel.Silence)
		if l.heard.Swap(latest).Report != latest.Report {
			s.wake()
		}
	}
	return cmp.Or(lines.Err(), io.EOF)
}

// neverSleeps holds a cluster awake that nothing here could put to sleep.
func neverSleeps() (release func()) { return func() {} }
