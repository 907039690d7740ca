package flux

import (
	"cmp"
	"context"

	notification "github.com/fluxcd/notification-controller/api/v1beta3"
	"github.com/fluxcd/pkg/apis/meta"
	corev1 "k8s.io/api/core/v1"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/aksle-dev/aksle/internal/flux/alert"
	"github.com/aksle-dev/aksle/internal/flux/setup"
)

// announce tells of a verdict that differs from the one before.
func (p *pass) announce(ctx context.Context) {
	ready := apimeta.FindStatusCondition(p.object.GetConditions(), meta.ReadyCondition)
	if ready == nil || ready.Status == metav1.ConditionUnknown || ready.Reason+ready.Message == p.announced {
		return
	}
	p.announced = ready.Reason + ready.Message
	event := alert.Event{
		InvolvedObject: corev1.ObjectReference{
			APIVersion: p.kind.version.String(), Kind: p.key.kind, Namespace: p.key.namespace, Name: p.key.name, UID: p.uid,
		},
		Severity: alert.Info, Timestamp: metav1.Now(), Reason: ready.Reason, Message: ready.Message, ReportingController: p.kind.controller,
	}
	if ready.Status == metav1.ConditionFalse && ready.Reason != meta.DependencyNotReadyReason {
		event.Severity = alert.Error
	}
	fetched, _, _ := unstructured.NestedString(p.live.Object, "status", "artifact", "revision")
	attempted, _, _ := unstructured.NestedString(p.live.Object, "status", "lastAttemptedRevision")
	if revision := cmp.Or(fetched, attempted); revision != "" {
		event.Metadata = map[string]string{"revision": revision}
	}
	if err := event.Record(ctx, p.engine.cluster); err != nil {
		p.engine.options.Log.Debug("record an event", "object", p.key.String(), "error", err)
	}
	if p.settings.Runs(setup.NotificationController) {
		p.alert(event)
	}
}

func (p *pass) alert(event alert.Event) {
	for _, wanted := range cached[notification.Alert](p.engine, notification.AlertKind) {
		if alert.Wants(wanted, p.settings.Confines(wanted.Namespace), event, p.live.GetLabels()) && !p.engine.alerts.Add(wanted, event) {
			p.engine.options.Log.Warn("an alert was dropped, because too many are waiting", "alert", wanted.Namespace+"/"+wanted.Name)
		}
	}
}

// cached returns the objects of a kind as they were last seen.
func cached[T any](e *Engine, kind string) (all []*T) {
	for _, item := range e.informers[e.kinds[kind]].GetStore().List() {
		object, typed := item.(*unstructured.Unstructured), new(T)
		if runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, typed) == nil {
			all = append(all, typed)
		}
	}
	return all
}
