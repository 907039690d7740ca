package fluxconfig

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
	"github.com/aksle-dev/aksle/internal/flux"
	"github.com/aksle-dev/aksle/internal/providers/kubeconfiguration/oncluster"
)

// The states of compliance.
const (
	compliant    = "Compliant"
	nonCompliant = "Non-Compliant"
	pending      = "Pending"
	suspended    = "Suspended"
	unknown      = "Unknown"
)

// A repository can make any number of objects, and a record has a limit.
const (
	maxStatuses = 200
	maxMessage  = 1500
)

// report is what the cluster says of one configuration.
type report struct {
	state string
	// problem is the first thing that is wrong.
	problem             string
	sourceFailed        bool
	revision, fetchedAt string
	statuses            []any
}

// objectID names a Flux object.
type objectID struct{ kind, namespace, name string }

// snapshot holds a cluster's Flux objects.
type snapshot map[objectID]arm.Doc

func isSuspended(o *unstructured.Unstructured) bool {
	suspend, _, _ := unstructured.NestedBool(o.Object, "spec", "suspend")
	return suspend
}

// report follows a configuration's objects, and those that they applied in turn.
func (s snapshot) report(record *resource.Record) report {
	written, namespace := resource.Peek[state](record).Written, accountOf(record).Namespace
	var queue []objectID
	for _, key := range slices.Sorted(maps.Keys(written)) {
		kind, name, _ := strings.Cut(key, "/")
		if id := (objectID{kind, namespace, name}); kind == kustomizev1.KustomizationKind {
			queue = append(queue, id)
		} else {
			queue = slices.Insert(queue, 0, id)
		}
	}
	origin, own := queue[0], len(queue)
	r := report{state: compliant, revision: s[origin].Text("status.artifact.revision"),
		fetchedAt: s[origin].Text("status.artifact.lastUpdateTime")}
	appliedBy := map[objectID]objectID{}
	for i := 0; i < len(queue); i++ {
		id, object := queue[i], s[queue[i]]
		state, problem := complianceOf(object)
		// A verdict on an earlier spec or an earlier commit says nothing of this one.
		behind := i > 0 && state == compliant && object.Text("status.lastAppliedRevision") != r.revision
		retrying := i > 0 && state == nonCompliant && !r.sourceFailed && readyOf(object).Text("reason") == meta.ArtifactFailedReason
		if i < own && (int64(object.Int("metadata.generation")) < written[id.kind+"/"+id.name] || behind || retrying) {
			state = pending
		}
		if state == nonCompliant && r.state != nonCompliant {
			r.state, r.sourceFailed, r.problem = state, i == 0, fmt.Sprintf("%s %s/%s: %s", id.kind, id.namespace, id.name, problem)
		} else if state == pending && r.state == compliant {
			r.state = state
		}
		if i < maxStatuses {
			r.statuses = append(r.statuses, statusOf(id, object, state, appliedBy[id]))
		}
		for _, child := range s.children(id) {
			if _, seen := appliedBy[child]; !seen && !slices.Contains(queue[:own], child) {
				appliedBy[child], queue = id, append(queue, child)
			}
		}
	}
	if r.state != pending && record.Body.Bool("properties.suspend") {
		r.state = suspended
	}
	return r
}

// children are the Flux objects that both a parent and they themselves say it applied.
func (s snapshot) children(parent objectID) []objectID {
	if namespace, name, found := strings.Cut(s[parent].Text("status.helmChart"), "/"); found && name == parent.namespace+"-"+parent.name {
		return []objectID{{sourcev1.HelmChartKind, namespace, name}}
	}
	var children []objectID
	group := kustomizev1.GroupVersion.Group
	for _, entry := range s[parent].Objects("status.inventory.entries") {
		if parts := strings.Split(entry.Text("id"), "_"); len(parts) == 4 && isReported(parts[2]) {
			id := objectID{parts[3], parts[0], parts[1]}
			labels := s[id].Object("metadata.labels")
			if labels[group+"/name"] == parent.name && labels[group+"/namespace"] == parent.namespace {
				children = append(children, id)
			}
		}
	}
	return children
}

// isReported leaves out notifications and image automation, which are no part of a configuration's compliance.
func isReported(group string) bool {
	return group == sourcev1.GroupVersion.Group || group == kustomizev1.GroupVersion.Group || group == helmv2.GroupVersion.Group
}

func readyOf(object arm.Doc) arm.Doc {
	for _, condition := range object.Objects("status.conditions") {
		if condition.Text("type") == meta.ReadyCondition {
			return condition
		}
	}
	return nil
}

func complianceOf(object arm.Doc) (state, problem string) {
	switch ready := readyOf(object); {
	case object.Bool("suspend"):
		return suspended, ""
	case ready == nil || ready.Int("observedGeneration") != object.Int("metadata.generation"):
		return pending, ""
	case ready.Text("status") == "True":
		return compliant, ""
	case ready.Text("status") == "False" && ready.Text("reason") != meta.DependencyNotReadyReason:
		return nonCompliant, arm.Shorten(ready.Text("message"), maxMessage)
	}
	return pending, ""
}

func statusOf(id objectID, object arm.Doc, state string, parent objectID) arm.Doc {
	conditions := []any{}
	all := slices.DeleteFunc(object.Objects("status.conditions"), func(c arm.Doc) bool {
		return strings.HasPrefix(c.Text("type"), flux.NoticePrefix)
	})
	for _, condition := range all[:min(len(all), 4)] {
		shown := arm.Doc{}
		for _, field := range []string{"type", "status", "reason", "message", "lastTransitionTime"} {
			shown[field] = arm.Shorten(condition.Text(field), maxMessage)
		}
		conditions = append(conditions, shown)
	}
	status := arm.Doc{"name": id.name, "namespace": id.namespace, "kind": id.kind, "complianceState": state, "statusConditions": conditions}
	if parent.name != "" {
		status["appliedBy"] = arm.Doc{"name": parent.name, "namespace": parent.namespace}
	}
	if id.kind == helmv2.HelmReleaseKind {
		chartNamespace, chart, _ := strings.Cut(object.Text("status.helmChart"), "/")
		latest := append(object.Objects("status.history"), nil)[0]
		status.Set("helmReleaseProperties", arm.Doc{
			"lastRevisionApplied": latest.Int("version"), "helmChartRef": arm.Doc{"name": chart, "namespace": chartNamespace},
			"failureCount": object.Int("status.failures"), "installFailureCount": object.Int("status.installFailures"),
			"upgradeFailureCount": object.Int("status.upgradeFailures"),
		})
	}
	return status
}

// show returns a configuration's body with a report in it, or nil if that changes nothing.
func show(record *resource.Record, r report) arm.Doc {
	body := record.Body.Clone()
	if record.Is(sourceControlType) {
		showSourceControl(body, r)
	} else {
		p := body.Ensure("properties")
		p["complianceState"], p["errorMessage"], p["statuses"], p["sourceSyncedCommitId"] = r.state, r.problem, r.statuses, r.revision
		if r.fetchedAt != "" {
			p["sourceUpdatedAt"] = r.fetchedAt
		}
	}
	if arm.Equal(body, record.Body) {
		return nil
	}
	if record.Is(fluxType) {
		body.Set("properties.statusUpdatedAt", time.Now().UTC().Format(time.RFC3339))
	}
	return body
}

// joinAbsence keeps the last report of a cluster that is away from passing for a current one.
func joinAbsence(view *resource.View, record *resource.Record, body arm.Doc) {
	const problem = "The cluster is stopped or not connected, so nothing is being applied."
	switch {
	case len(resource.Peek[state](record).Written) == 0 || !oncluster.IsAway(view.Get(record.ID.Parent())):
	case record.Is(sourceControlType):
		showSourceControl(body, report{state: unknown, problem: problem})
	default:
		body.Set("properties.complianceState", unknown)
		body.Set("properties.errorMessage", problem)
	}
}

// departs reports whether someone has changed or removed one of a configuration's own objects, or they are outdated.
func (s snapshot) departs(record *resource.Record) bool {
	for key, generation := range resource.Peek[state](record).Written {
		kind, name, _ := strings.Cut(key, "/")
		if int64(s[objectID{kind, accountOf(record).Namespace, name}].Int("metadata.generation")) != generation {
			return true
		}
	}
	return resource.Peek[state](record).Layout < layout
}
