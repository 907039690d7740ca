package resources

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
)

// Activity is an entry of the activity log.
type Activity struct {
	Operation  string     `json:"operationId"`
	Action     string     `json:"action"`
	ResourceID arm.ID     `json:"resourceId"`
	Caller     string     `json:"caller"`
	CallerID   string     `json:"callerObjectId,omitempty"`
	Status     string     `json:"status"`
	Start      time.Time  `json:"startTime"`
	End        time.Time  `json:"endTime,omitzero"`
	Error      *arm.Error `json:"error,omitempty"`
	Rule       string     `json:"rule,omitempty"`
}

func (s *Service) activityRoute() resource.Action {
	return resource.Action{Method: http.MethodGet, Path: "subscriptions/*/providers/Aksle.Directory/activity", Read: s.listActivity}
}

// listActivity lists, newest first, the operations below the scope parameter on what the caller may read.
func (s *Service) listActivity(_ context.Context, c *resource.Call) (any, error) {
	page, err := resource.NewPage(c)
	if err != nil {
		return nil, err
	}
	scope := arm.CleanID(cmp.Or(c.Query.Get("scope"), string(c.ID)))
	for _, record := range slices.Backward(c.View.List(resource.OperationType, "")) {
		if page.After != "" && record.ID >= page.After {
			continue
		}
		o := resource.Peek[resource.Operation](record)
		readable := o.Caller == c.Caller.ObjectID || s.Allows(c.View, c.Caller, o.Target.Type()+"/read", o.Target)
		if readable && o.Target.Within(scope) &&
			!page.AddValue(record.ID, Activity{o.ID, o.Action, o.Target, o.Name, o.Caller, o.Status, o.Start, o.End, o.Error, o.Rule}) {
			break
		}
	}
	return page.JSON(), nil
}
