// Package alert records what happens to Flux's objects as Kubernetes events, and sends it to the webhooks that Alerts name.
package alert

import (
	"cmp"
	"context"
	"regexp"
	"slices"

	notificationv1 "github.com/fluxcd/notification-controller/api/v1"
	notification "github.com/fluxcd/notification-controller/api/v1beta3"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/aksle-dev/aksle/internal/kube"
)

// The severities of an event.
const (
	Info  = "info"
	Error = "error"
)

// Event is what a generic webhook receives.
type Event struct {
	InvolvedObject      corev1.ObjectReference `json:"involvedObject"`
	Severity            string                 `json:"severity"`
	Timestamp           metav1.Time            `json:"timestamp"`
	Message             string                 `json:"message"`
	Reason              string                 `json:"reason"`
	Metadata            map[string]string      `json:"metadata,omitempty"`
	ReportingController string                 `json:"reportingController"`
}

// Record stores the event in the cluster, where `flux events` reads it.
func (e Event) Record(ctx context.Context, cluster *kube.Cluster) error {
	kind := corev1.EventTypeNormal
	if e.Severity == Error {
		kind = corev1.EventTypeWarning
	}
	return cluster.Create(ctx, &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Namespace: e.InvolvedObject.Namespace, GenerateName: e.InvolvedObject.Name + "-"},
		InvolvedObject: e.InvolvedObject, Type: kind, Reason: e.Reason, Message: e.Message, Count: 1,
		FirstTimestamp: e.Timestamp, LastTimestamp: e.Timestamp, Source: corev1.EventSource{Component: e.ReportingController},
	})
}

// Wants reports whether an Alert asks for an event about an object with some labels. A confined one hears only of its own namespace.
func Wants(alert *notification.Alert, confined bool, e Event, objectLabels map[string]string) bool {
	spec, object := alert.Spec, e.InvolvedObject
	mentions := func(pattern string) bool {
		matches, _ := regexp.MatchString(pattern, e.Message) // Flux passes over one that it cannot read.
		return matches
	}
	if spec.Suspend || spec.EventSeverity == Error && e.Severity != Error || confined && object.Namespace != alert.Namespace ||
		len(spec.InclusionList) > 0 && !slices.ContainsFunc(spec.InclusionList, mentions) || slices.ContainsFunc(spec.ExclusionList, mentions) {
		return false
	}
	return slices.ContainsFunc(spec.EventSources, func(from notificationv1.CrossNamespaceObjectReference) bool {
		return from.Kind == object.Kind && cmp.Or(from.Namespace, alert.Namespace) == object.Namespace &&
			(from.Name == object.Name || from.Name == "*" && labels.SelectorFromSet(from.MatchLabels).Matches(labels.Set(objectLabels)))
	})
}

// IsSent reports whether alerts reach a type of Provider. The others are only stored.
func IsSent(providerType string) bool {
	return providerType == notification.GenericProvider || providerType == notification.GenericHMACProvider
}
