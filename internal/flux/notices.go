package flux

import (
	"fmt"
	"path"
	"slices"
	"strings"

	notification "github.com/fluxcd/notification-controller/api/v1beta3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/aksle-dev/aksle/internal/flux/alert"
	"github.com/aksle-dev/aksle/internal/notice"
)

// NoticePrefix begins the type of a condition that holds a notice. So notices reach the server as any status does, also
// from an agent that was cut off when they came up.
const NoticePrefix = "aksle.dev/"

// note says what this pass has let go unchecked.
func (p *pass) note(kind notice.Kind, format string, args ...any) {
	p.notes[NoticePrefix+string(kind)] = true
	p.setCondition(NoticePrefix+string(kind), metav1.ConditionTrue, string(kind), fmt.Sprintf(format, args...))
}

// dropOldNotes removes the notices that this pass has not repeated.
func (p *pass) dropOldNotes() {
	p.object.SetConditions(slices.DeleteFunc(p.object.GetConditions(), func(c metav1.Condition) bool {
		return strings.HasPrefix(c.Type, NoticePrefix) && !p.notes[c.Type]
	}))
}

// Subject names an object in a notice.
func Subject(object *unstructured.Unstructured) string {
	return path.Join("Flux", object.GetKind(), object.GetNamespace(), object.GetName())
}

// Notices returns what has not been checked about one of Flux's objects.
func Notices(object *unstructured.Unstructured) (all []notice.Notice) {
	if kind, _, _ := unstructured.NestedString(object.Object, "spec", "type"); object.GetKind() == notification.ProviderKind &&
		!alert.IsSent(kind) {
		return []notice.Notice{{
			Kind: notice.OnlyStored, Subject: Subject(object),
			Message: fmt.Sprintf("Nothing is sent to a Provider of type %s. To see the alerts, add one of type generic.", kind),
		}}
	}
	field, _, _ := unstructured.NestedFieldNoCopy(object.Object, "status", "conditions")
	conditions, _ := field.([]any)
	for _, item := range conditions {
		condition, _ := item.(map[string]any)
		if kind, isNotice := strings.CutPrefix(fmt.Sprint(condition["type"]), NoticePrefix); isNotice {
			all = append(all, notice.Notice{Kind: notice.Kind(kind), Subject: Subject(object), Message: fmt.Sprint(condition["message"])})
		}
	}
	return all
}
