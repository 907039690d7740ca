//go:build chaos

package chaos

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/aksle-dev/aksle/internal/arm"
	h "github.com/aksle-dev/aksle/test/harness"
)

func TestAFullDiskIsNamedAndLosesNothing(t *testing.T) {
	disk := t.TempDir()
	must("mount -t tmpfs -o size=600m none %s", disk)
	s := &h.Server{Dir: filepath.Join(disk, "data")}
	t.Cleanup(func() { s.Stop(); must("umount %s", disk) })
	s.Restart(t)
	id, spare := s.Cluster(t), s.LastingGroup(t)
	maps := s.Admin(t, id).CoreV1().ConfigMaps("default")
	written := 0
	write := func() error {
		_, err := maps.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("c", written),
			Labels: map[string]string{"mine": ""}}}, metav1.CreateOptions{})
		if err == nil {
			written++
		}
		return err
	}

	ballast := filepath.Join(disk, "ballast")
	must("fallocate -l 400m %s", ballast)
	h.Eventually(t, func() error {
		if err := write(); !apierrors.IsForbidden(err) {
			return fmt.Errorf("a cluster's write gave: %w", err)
		}
		return nil
	})
	h.Contains(t, write().Error(), "disk", "free some space")
	refusal := h.Refused(t, s.Try(http.MethodPut, spare+"2", h.GroupVersion, arm.Doc{"location": "westeurope"}), "InsufficientStorage")
	h.Contains(t, refusal.Message, "disk", "Nothing was changed")
	s.Delete(t, spare, h.GroupVersion)

	s.Stop()
	_ = exec.Command("dd", "if=/dev/zero", "of="+ballast+"2", "bs=1M").Run() // it ends when the disk is full
	restart := exec.Command(h.Binary(), "serve", "--data-dir", s.Dir, "--listen", "127.0.0.1:0")
	h.Contains(t, h.RunFailing(t, restart), "disk", "free some space")
	h.Check(t, errors.Join(os.Remove(ballast), os.Remove(ballast+"2")))
	s.Restart(t)
	h.Eventually(t, write)
	s.LastingGroup(t)
	h.Equal(t, "what the cluster holds", len(h.Must(maps.List(t.Context(), metav1.ListOptions{LabelSelector: "mine"})).Items), written)
}
