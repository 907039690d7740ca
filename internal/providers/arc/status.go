package arc

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/aksle-dev/aksle/internal/arm/resource"
	"github.com/aksle-dev/aksle/internal/tunnel"
)

const (
	statusField    = "properties.connectivityStatus"
	lastHeardField = "properties.lastConnectivityTime"

	connecting = "Connecting"
	connected  = "Connected"
	offline    = "Offline"
)

const (
	// refreshEvery is how often lastConnectivityTime is stored when nothing else has changed.
	refreshEvery = 5 * time.Minute
	// startGrace lets agents return after a restart, before their clusters are all written as offline.
	startGrace = 30 * time.Second
	// passPause gathers changes into one write, and bounds what a restless agent can cost the store.
	passPause = 100 * time.Millisecond
	batchSize = 50
)

func (s *Service) wake() {
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

// Run cuts off the agents that may no longer be connected, and records what the others report, until ctx ends.
func (s *Service) Run(ctx context.Context) {
	s.Repository.Subscribe(func(_, _ *resource.Record) { s.wake() })
	grace, refresh := time.After(startGrace), time.NewTicker(refreshEvery)
	defer refresh.Stop()
	var p pass
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.changed:
		case <-grace:
			p.graceOver = true
		case <-refresh.C:
			p.refresh = true
		}
		ended := s.review()
		if err := s.record(ctx, p); err == nil {
			p.refresh = false
			s.forget(ended)
		} else if ctx.Err() == nil {
			slog.Warn("will retry recording what agents report", "cause", err)
			time.AfterFunc(time.Second, s.wake)
		}
		time.Sleep(passPause)
	}
}

// review cuts the tunnels that the records no longer allow, and returns those that had already ended.
func (s *Service) review() (ended []*link) {
	s.mu.Lock()
	links := slices.Collect(maps.Values(s.links))
	s.mu.Unlock()
	view := s.Repository.Current() // after the links, so that it holds their claims
	for _, l := range links {
		if closed(l.ended) {
			ended = append(ended, l)
		} else if err := s.objection(view, l); err != nil {
			l.cut(err)
		} else if view.Get(l.cluster).Holder != s.Repository.Self() {
			l.cut(errors.New("another server holds the cluster"))
		}
	}
	return ended
}

func (s *Service) forget(ended []*link) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, l := range ended {
		if s.links[l.uid] == l {
			delete(s.links, l.uid)
		}
	}
}

// pass is what one round of recording knows of the time.
type pass struct {
	graceOver bool
	// refresh is set when every lastConnectivityTime is due.
	refresh bool
}

// record stores what differs from the tunnels. It leaves etags and generations alone, so no user's write fails for it.
func (s *Service) record(ctx context.Context, p pass) error {
	view := s.Repository.Current()
	stale := slices.DeleteFunc(view.List(ClusterType, ""), func(cluster *resource.Record) bool {
		status, _ := s.news(view, cluster, p)
		return status == ""
	})
	for batch := range slices.Chunk(stale, batchSize) {
		if err := s.Repository.Update(ctx, func(tx *resource.Tx) error {
			for _, cluster := range batch {
				if status, latest := s.news(tx.View, tx.Get(cluster.ID), p); status != "" {
					show(tx.Edit(cluster.ID), status, latest)
				}
			}
			return ctx.Err() // a server that is stopping has lost its agents only for a moment
		}); err != nil {
			return err
		}
	}
	return nil
}

// news returns the status to store, with the agent's last word if there is one, or "" if the record is right.
func (s *Service) news(view *resource.View, cluster *resource.Record, p pass) (string, *heard) {
	if cluster == nil || cluster.Deleting || cluster.Holder != s.Repository.Self() && view.Member(cluster.Holder) != nil {
		return "", nil
	}
	l, shownConnected := s.latestLink(cluster.UID), cluster.Body.Is(statusField, connected)
	switch {
	case l == nil:
		if shownConnected && p.graceOver {
			return offline, nil
		}
	case l.ctx.Err() != nil:
		if shownConnected {
			return offline, l.heard.Load()
		}
	default:
		latest := l.heard.Load()
		due := !shownConnected || p.refresh || cluster.Body.Text(lastHeardField) < l.since ||
			latest.Report != resource.Peek[state](cluster).Report
		if due && l.live() && s.objection(view, l) == nil {
			return connected, latest
		}
	}
	return "", nil
}

// timestamp has a fixed width, so that later times sort later.
func timestamp(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }

func show(cluster *resource.Record, status string, latest *heard) {
	cluster.Body.Set(statusField, status)
	if latest != nil {
		cluster.Body.Set(lastHeardField, timestamp(latest.at))
		showReport(cluster, latest.Report)
	}
}

func showReport(cluster *resource.Record, report tunnel.Report) {
	p, private := cluster.Body.Object("properties"), resource.PrivateOf[state](cluster)
	p.Set("agentVersion", report.AgentVersion)
	p.Set("kubernetesVersion", report.KubernetesVersion)
	p.Set("totalNodeCount", int(report.Nodes))
	p.Set("totalCoreCount", int(report.Cores))
	p.Set("offering", report.Infrastructure+"_"+report.Distribution)
	// Users may write these two, and then their word stands.
	if !p.Has("distribution") || p.Is("distribution", private.Report.Distribution) {
		p.Set("distribution", spellDistribution(report.Distribution))
	}
	if !p.Has("infrastructure") || p.Is("infrastructure", private.Report.Infrastructure) {
		p.Set("infrastructure", report.Infrastructure)
	}
	private.Report = report
	cluster.SetPrivate(private)
}
