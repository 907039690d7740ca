package aks

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/kubernetes"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
	"github.com/aksle-dev/aksle/internal/hosting"
	"github.com/aksle-dev/aksle/internal/providers/aks/agentpool"
	"github.com/aksle-dev/aksle/internal/providers/aks/model"
	"github.com/aksle-dev/aksle/internal/providers/aks/offer"
)

// recentUse is how long the use of an API holds up the upgrade that removes it.
const recentUse = 12 * time.Hour

var removedAPIUsed = arm.NewRule("upgrade-removed-api", 200, "ValidationError", arm.Reported,
	"An upgrade removes an API that was used in the last 12 hours.").
	WithSubcode("UpgradeBlockedOnDeprecatedAPIUsage").From("aks:stop-cluster-upgrade-api-breaking-changes")

// checkUpgrade looks into the cluster at its old version, and lets the new one go ahead.
func (s *Service) checkUpgrade(ctx context.Context, w *resource.Work) error {
	cluster := model.ClusterOf(w.Record)
	live, release, err := s.use(ctx, cluster.ID, hosting.ForWork)
	if err != nil {
		return err
	}
	defer release()
	if time.Now().After(cluster.ForceUpgradeUntil) {
		if err := checkRemovedAPIs(usedAPIs(ctx, live.Plane.Client(), cluster.RemovedAPIs), cluster.Target().Boot.Version); err != nil {
			return err
		}
	}
	if err := agentpool.CheckBudgets(ctx, live.Plane.Client(), cluster, model.Pools(s.Repository.Current(), cluster.ID)...); err != nil {
		return err
	}
	return w.Update(ctx, func(_ *resource.Tx, record *resource.Record) error {
		resource.EditPrivate(record, func(state *model.ClusterState) { state.Unchecked = false })
		return nil
	})
}

// usedAPIs adds, to the recent ones of those known, the APIs with a removal that the running API server has served.
func usedAPIs(ctx context.Context, client kubernetes.Interface, known []model.APIUse) []model.APIUse {
	metrics, _ := client.CoreV1().RESTClient().Get().AbsPath("/metrics").DoRaw(ctx) // without them, nothing more is known
	return addUses(known, string(metrics), time.Now())
}

// With an anchor before its literal start, the search of a megabyte would take 50 ms.
var deprecatedRequest = regexp.MustCompile(
	`apiserver_requested_deprecated_apis\{group="([^"]*)",removed_release="(1\.\d+)",` +
		`resource="([^"]*)",subresource="[^"]*",version="([^"]*)"`)

func addUses(known []model.APIUse, metrics string, now time.Time) []model.APIUse {
	uses := slices.DeleteFunc(slices.Clone(known), func(use model.APIUse) bool { return now.Sub(use.Seen) > recentUse })
	for _, m := range deprecatedRequest.FindAllStringSubmatch(metrics, -1) {
		api := fmt.Sprintf("%s.%s.%s", m[3], m[4], m[1])
		uses = append(slices.DeleteFunc(uses, func(use model.APIUse) bool { return use.API == api }),
			model.APIUse{API: api, RemovedIn: m[2], Seen: now})
	}
	return uses
}

func checkRemovedAPIs(uses []model.APIUse, version string) error {
	var removed []string
	for _, use := range uses {
		if offer.AtLeast(version, use.RemovedIn) {
			removed = append(removed, use.API)
		}
	}
	if len(removed) > 0 {
		return removedAPIUsed.Refuse("", "%s lacks %s, which was used in the last 12 hours. Stop using it and wait, "+
			"or set upgradeSettings.overrideSettings.forceUpgrade.", version, strings.Join(removed, ", "))
	}
	return nil
}
