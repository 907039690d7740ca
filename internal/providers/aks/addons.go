package aks

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
	"github.com/aksle-dev/aksle/internal/hosting"
	"github.com/aksle-dev/aksle/internal/providers/aks/addon"
	"github.com/aksle-dev/aksle/internal/providers/aks/model"
)

var addonRefused = arm.NewRule("addon-refused", 200, "CreateOrUpdateAddonFailed", arm.Own,
	"Something in the cluster, such as a webhook or a policy, refuses an object of an add-on.")

func (s *Service) addonsDue(cluster *model.Cluster) bool {
	return addon.Due(addon.FactsOf(s.Repository.Current(), cluster), cluster.Installed)
}

// syncAddons returns the cluster's new Installed.
func (s *Service) syncAddons(ctx context.Context, w *resource.Work, live *hosting.Instance) (map[string]string, error) {
	cluster := model.ClusterOf(w.Record)
	facts, before := addon.FactsOf(s.Repository.Current(), cluster), cluster.Installed
	if cluster.State != resource.Creating && addon.Due(facts, before) {
		before = addon.Begun(facts, before)
		if err := w.Update(ctx, func(_ *resource.Tx, record *resource.Record) error {
			resource.EditPrivate(record, func(state *model.ClusterState) { state.Installed = before })
			return nil
		}); err != nil {
			return nil, err
		}
	}
	installed, err := addon.Sync(ctx, live.Plane.RESTConfig(), facts, before)
	refusal, refused := errors.AsType[*addon.Refusal](err)
	switch {
	case refused && cluster.Started && cluster.Operation != "":
		return nil, addonRefused.Refuse("", "The cluster refused %v. Lift the obstacle and send the request again.", refusal)
	case refused && cluster.Started:
		// Nobody asked for this, and the cluster works without. It is tried again when it next wakes.
		slog.Warn("could not bring a cluster's add-ons up to date", "id", cluster.ID, "cause", err)
		return before, nil
	case err != nil:
		return nil, fmt.Errorf("install what the cluster comes with: %w", err)
	}
	return installed, nil
}

// startWorkloads is a create's last step.
func (s *Service) startWorkloads(ctx context.Context, w *resource.Work, live *hosting.Instance) error {
	cluster := model.ClusterOf(w.Record)
	facts := addon.FactsOf(s.Repository.Current(), cluster)
	facts.DeploymentsWait, facts.DaemonSetsWait = false, false
	installed, err := addon.Sync(ctx, live.Plane.RESTConfig(), facts, cluster.Installed)
	if err != nil {
		return fmt.Errorf("start the cluster's own pods: %w", err)
	}
	w.OnSuccess = func(_ *resource.Tx, record *resource.Record) {
		resource.EditPrivate(record, func(state *model.ClusterState) { state.Installed = installed })
	}
	return nil
}
