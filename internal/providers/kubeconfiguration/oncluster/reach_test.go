package oncluster_test

import (
	"context"
	"errors"
	"net/http"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
	"github.com/aksle-dev/aksle/internal/providers/kubeconfiguration/oncluster"
	"github.com/aksle-dev/aksle/test/admission"
	h "github.com/aksle-dev/aksle/test/harness"
)

func TestAnOperationGivesUpOnASilentCluster(t *testing.T) {
	rig := admission.NewRig(t)
	cluster := h.ArcID(rig.Group(t), "edge")
	rig.Put(t, cluster, h.ArcVersion, h.ArcBody())
	rig.Unsettled = true
	id := cluster.Child("providers", oncluster.Namespace, "extensions", "flux")
	rig.Do(t, http.MethodPut, id, "2025-03-01", h.JSON(`{"properties": {"extensionType": "microsoft.flux"}}`))
	repository := rig.Repository
	access := oncluster.Access{Repository: repository, Reach: func(context.Context, arm.ID) (*rest.Config, error) {
		return nil, errors.New("its agent is not connected")
	}}
	work := &resource.Work{Repository: repository, Record: repository.Current().Get(id)}

	young, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := access.Touch(young, work); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("a young operation did not wait: %v", err)
	}
	h.Check(t, repository.Update(t.Context(), func(tx *resource.Tx) error {
		operation := *tx.Operation(work.Record.Operation)
		operation.Start = operation.Start.Add(-61 * time.Minute)
		tx.PutOperation(&operation)
		return nil
	}))
	_, err := access.Touch(t.Context(), work)
	h.Contains(t, h.RefusedBy(t, err, "extension-agent-silent").Message, "its agent is not connected")
}
