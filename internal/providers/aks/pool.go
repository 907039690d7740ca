package aks

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
)

// What the properties of a pool mean.

const (
	scaleSet        = "VirtualMachineScaleSets"
	availabilitySet = "AvailabilitySet"
	singleMachines  = "VirtualMachines"
	priorityLabel   = "kubernetes.azure.com/scalesetpriority"
	spotTaint       = priorityLabel + "=spot:NoSchedule"
)

func isSystem(p arm.Doc) bool   { return p.Text("mode") == "System" || p.Text("mode") == "ManagedSystem" }
func isWindows(p arm.Doc) bool  { return p.Is("osType", "Windows") }
func isSpot(p arm.Doc) bool     { return p.Is("scaleSetPriority", "Spot") }
func autoscaled(p arm.Doc) bool { return p.Bool("enableAutoScaling") && !p.Is("type", singleMachines) }

func hasSystemPool(view *resource.View, cluster, except arm.ID) bool {
	return slices.ContainsFunc(view.List(poolType, cluster), func(pool *resource.Record) bool {
		return isSystem(properties(pool)) && !pool.Deleting && !pool.ID.Is(except)
	})
}

// group is a number of machines of one size. Only a VirtualMachines pool has more than one group.
type group struct {
	size  string
	count int
}

func groupsOf(p arm.Doc) []group {
	scale := p.Object("virtualMachinesProfile.scale")
	entries := slices.Concat(scale.Objects("manual"), scale.Objects("autoscale"))
	if one := scale.Object("autoscale"); one != nil { // an object in previews
		entries = append(entries, one)
	}
	if len(entries) == 0 || !p.Is("type", singleMachines) {
		return []group{{p.Text("vmSize"), p.Int("count")}}
	}
	var groups []group
	for _, entry := range entries {
		size, count := slices.Concat(entry.Texts("sizes"), []string{entry.Text("size")})[0], entry.Int("count")+entry.Int("minCount")
		if i := slices.IndexFunc(groups, func(g group) bool { return arm.Same(g.size, size) }); i >= 0 {
			groups[i].count += count
		} else {
			groups = append(groups, group{size, count})
		}
	}
	return groups
}

func nodeCount(p arm.Doc) (count int) {
	for _, g := range groupsOf(p) {
		count += g.count
	}
	return count
}

// mostNodes is how far the pool may grow by itself.
func mostNodes(p arm.Doc) int {
	if autoscaled(p) {
		return p.Int("maxCount")
	}
	return nodeCount(p)
}

// sizeOf is the size of a pool's first group.
func sizeOf(p arm.Doc) vmSize {
	size, _ := parseSize(groupsOf(p)[0].size) // a rule refuses unknown sizes
	return size
}

// nodesIn reads a number of nodes, or a percentage of count that is rounded up.
func nodesIn(text string, count int) (int, bool) {
	number, percent := strings.CutSuffix(text, "%")
	n, err := strconv.Atoi(number)
	if percent {
		return int(math.Ceil(float64(n) * float64(count) / 100)), err == nil && n >= 0 && n <= 100
	}
	return min(n, count), err == nil && n >= 0
}

// surge says how many of count nodes an upgrade adds beforehand, or else takes away, at a time.
func surge(p arm.Doc, count int) (extra, unavailable int) {
	extra, _ = nodesIn(p.Text("upgradeSettings.maxSurge"), count)
	unavailable, _ = nodesIn(p.Text("upgradeSettings.maxUnavailable"), count)
	switch {
	case extra > 0:
		return extra, 0
	case unavailable > 0 || isSpot(p): // Spot pools cannot surge
		return 0, max(unavailable, 1)
	}
	return 1, 0
}

// parseTaint reads key=value:Effect or key:Effect.
func parseTaint(text string) (corev1.Taint, error) {
	pair, effect, _ := strings.Cut(text, ":")
	key, value, _ := strings.Cut(pair, "=")
	taint := corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffect(effect)}
	effects := []corev1.TaintEffect{corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute}
	if !slices.Contains(effects, taint.Effect) {
		return taint, fmt.Errorf("it must be key=value:Effect, with an effect of %v", effects)
	}
	return taint, labelProblem(key, value)
}

func labelProblem(key, value string) error {
	if problems := append(validation.IsQualifiedName(key), validation.IsValidLabelValue(value)...); len(problems) > 0 {
		return fmt.Errorf("%s", problems[0])
	}
	return nil
}

// nodeImage names the newest image for a pool. As on AKS, there is a new one each week.
func nodeImage(p arm.Doc, now time.Time) string {
	size, sku := sizeOf(p), p.Text("osSKU")
	monday := now.UTC().AddDate(0, 0, -(int(now.UTC().Weekday())+6)%7)
	traits := ""
	if size.gen2 {
		traits += "gen2"
	}
	if size.arm {
		traits += "arm64"
	}
	if p.Bool("enableFIPS") {
		traits += "fips"
	}
	family := "AKSAzureLinux-V3" + traits
	switch {
	case isWindows(p):
		family = "AKSWindows-" + strings.TrimPrefix(sku, "Windows") + "-containerd"
	case sku == "Ubuntu2404":
		family = "AKSUbuntu-2404" + traits + "containerd"
	case strings.HasPrefix(sku, "Ubuntu"):
		family = "AKSUbuntu-2204" + traits + "containerd"
	}
	return family + "-" + monday.Format("200601.02") + ".0"
}
