package flux

import (
	"context"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/aksle-dev/aksle/internal/notice"
)

// stored is an object of a kind that is accepted, and made ready, but not acted on.
type stored struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		SecretRef *meta.LocalObjectReference `json:"secretRef,omitempty"`
	} `json:"spec"`
	Status struct {
		Conditions []metav1.Condition `json:"conditions,omitempty"`
	} `json:"status"`
}

func (s *stored) GetConditions() []metav1.Condition           { return s.Status.Conditions }
func (s *stored) SetConditions(conditions []metav1.Condition) { s.Status.Conditions = conditions }

// onlyStored reconciles a kind by checking what needs no outside service, and saying what is left undone.
func onlyStored(undone string) func(context.Context, *pass, *stored) (time.Duration, error) {
	return func(ctx context.Context, p *pass, object *stored) (time.Duration, error) {
		if ref := object.Spec.SecretRef; ref != nil {
			if _, err := p.data(ctx, "Secret", ref.Name, false); err != nil {
				return p.backoff(time.Minute), err
			}
		}
		p.succeed(meta.SucceededReason, "Only stored")
		p.note(notice.OnlyStored, "%s", undone)
		return idle, nil
	}
}
