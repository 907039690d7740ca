package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/client"
	"github.com/aksle-dev/aksle/internal/process"
	h "github.com/aksle-dev/aksle/test/harness"
)

// roomForOne is a budget for a server as large as s, with room for it to grow, and for one cluster but not two.
func roomForOne(s *h.Server) []string {
	return []string{"--memory", fmt.Sprint(process.Resident(s.PID())>>20+128+140+125, "MiB")}
}

func startWithRoomForOne(t *testing.T) *h.Server {
	s := h.Start(t)
	s.Flags = roomForOne(s)
	s.Stop()
	s.Restart(t)
	return s
}

func TestCreatesThatComeTogetherAreQueued(t *testing.T) {
	t.Parallel()
	s := startWithRoomForOne(t)
	group := s.LastingGroup(t)
	var begun []*client.Response
	for _, name := range []string{"a", "b", "c"} {
		begun = append(begun, h.Must(s.Send(http.MethodPut, h.ClusterID(group, name), h.AKSVersion, h.ClusterBody())))
	}
	for _, create := range begun {
		h.Check(t, s.Wait(t.Context(), create))
	}
	s.AwaitMetric(t, `aksle_clusters{state="asleep"} 2`)
}

func TestASleeperBesideAWatchedCluster(t *testing.T) {
	t.Parallel()
	s := startWithRoomForOne(t)
	sleeper := s.Cluster(t)
	watched := s.Admin(t, s.Cluster(t))
	defer h.Must(watched.CoreV1().Pods("").Watch(t.Context(), metav1.ListOptions{})).Stop()
	h.RefusedBy(t, s.Try(http.MethodPut, sleeper+"2", h.AKSVersion, h.ClusterBody()), "server-full")

	err := s.Admin(t, sleeper).ListPods()
	h.Equal(t, fmt.Sprint("the error is Kubernetes' own: ", err), apierrors.IsServiceUnavailable(err), true)
	h.Contains(t, err.Error(), "memory budget of ", "open connections", "--memory")

	h.Check(t, s.Try(http.MethodPatch, sleeper, h.AKSVersion, arm.Doc{"tags": arm.Doc{"a": "b"}}))
	s.Edit(t, sleeper, func(p arm.Doc) { p.Set("autoUpgradeProfile.upgradeChannel", "patch") })
	s.Edit(t, sleeper, func(p arm.Doc) { p.Set("apiServerAccessProfile.authorizedIPRanges", []string{"127.0.0.1"}) })
	s.Edit(t, sleeper.Child("agentPools/system"), func(p arm.Doc) { p.Set("tags.a", "b") })
	s.AwaitMetric(t, `aksle_clusters{state="asleep"} 1`)
	s.Post(t, sleeper.Child("stop"), h.AKSVersion, nil)
	s.Delete(t, sleeper, h.AKSVersion)
}

func TestCronJobsOutlastARestartWithLessMemory(t *testing.T) {
	t.Parallel()
	s := h.Start(t)
	less := roomForOne(s)
	template := h.Deployment("job", 1, "10m").Spec.Template
	template.Spec.RestartPolicy = corev1.RestartPolicyNever
	var planes []string
	for range 2 {
		id := s.Cluster(t)
		planes = append(planes, planeOf(s.Get(t, id, h.AKSVersion)))
		h.Must(s.Admin(t, id).BatchV1().CronJobs("default").Create(t.Context(), &batchv1.CronJob{
			ObjectMeta: metav1.ObjectMeta{Name: "tick"},
			Spec: batchv1.CronJobSpec{
				Schedule: "@every 5s", JobTemplate: batchv1.JobTemplateSpec{Spec: batchv1.JobSpec{Template: template}},
			},
		}, metav1.CreateOptions{}))
	}
	s.Flags = less
	crash(t, s)
	for _, plane := range planes {
		h.Eventually(t, func() error {
			return expect(strings.Contains(fmt.Sprint(s.Components(t)), plane), "each cluster runs in its turn, with no caller")
		})
	}
}
