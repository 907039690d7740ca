//go:build nodes && linux

package nodes

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/aksle-dev/aksle/test/harness"
)

// mount gives a pod a volume at /data.
func mount(pod *corev1.Pod, source corev1.VolumeSource) *corev1.Pod {
	pod.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: source}}
	pod.Spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "data", MountPath: "/data"}}
	return pod
}

func TestClaimOutlivesItsPods(t *testing.T) {
	f := shared(t)
	claims := f.CoreV1().PersistentVolumeClaims("default")
	claim := harness.Must(claims.Create(t.Context(), &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: "data"},
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}},
		},
	}, metav1.CreateOptions{}))
	for i, command := range [][]string{{"write", "/data/note", "kept"}, {"read", "/data/note"}} {
		user := mount(pod(command[0], ""), corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"},
		})
		user.Spec.NodeSelector = map[string]string{corev1.LabelHostname: f.nodes[i].Name}
		user.Spec.SecurityContext = &corev1.PodSecurityContext{RunAsUser: new(int64(1000))}
		f.run(t, user)
		f.awaitApp(t, []string{"", "kept"}[i], user.Name, command...)
		harness.Check(t, f.CoreV1().Pods("default").Delete(t.Context(), user.Name, metav1.DeleteOptions{}))
	}

	notes := harness.Must(filepath.Glob(filepath.Join(f.server.Dir, "clusters/*/volumes/pvc-"+string(claim.UID), "note")))
	harness.Equal(t, "files on the host", len(notes), 1)
	harness.Check(t, claims.Delete(t.Context(), "data", metav1.DeleteOptions{}))
	awaitText(t, "no such file", func() (string, error) { _, err := os.Stat(filepath.Dir(notes[0])); return fmt.Sprint(err), nil })
}

func TestHostPathStaysOnItsNode(t *testing.T) {
	f := shared(t)
	dir := t.TempDir()
	f.run(t, mount(pod("scribe", ""), corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: dir}}))
	harness.Must(f.app("scribe", "write", "/data/note", "text"))
	harness.Equal(t, "files on the host", len(harness.Must(os.ReadDir(dir))), 0)
}

func TestASnapshotHoldsTheData(t *testing.T) {
	f := shared(t)
	n := f.In(t, "default")
	use := func(name, source string) {
		n.Apply(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: ` + name + `},
			spec: {` + source + ` accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`)
		f.run(t, mount(pod(name, ""), corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}}))
	}
	use("original", "")
	harness.Must(f.app("original", "write", "/data/note", "before"))
	n.Apply(`{apiVersion: snapshot.storage.k8s.io/v1, kind: VolumeSnapshotClass, metadata: {name: disks},
		driver: disk.csi.azure.com, deletionPolicy: Delete}`)
	n.Apply(`{apiVersion: snapshot.storage.k8s.io/v1, kind: VolumeSnapshot, metadata: {name: backup},
		spec: {volumeSnapshotClassName: disks, source: {persistentVolumeClaimName: original}}}`)
	n.Await("snapshot.storage.k8s.io/v1/volumesnapshots/backup", "{.status.readyToUse}", "true")
	harness.Must(f.app("original", "write", "/data/note", "after"))
	use("restored", "dataSource: {apiGroup: snapshot.storage.k8s.io, kind: VolumeSnapshot, name: backup},")
	f.awaitApp(t, "before", "restored", "read", "/data/note")

	copies := func() (string, error) {
		found, err := filepath.Glob(filepath.Join(f.server.Dir, "clusters/*/volumes/snapcontent-*"))
		return fmt.Sprint(len(found), " copies"), err
	}
	awaitText(t, "1 copies", copies)
	n.Delete("snapshot.storage.k8s.io/v1/volumesnapshots/backup")
	awaitText(t, "0 copies", copies)
}

func TestLogsLeaveVolumesAlone(t *testing.T) {
	f := shared(t)
	f.In(t, "default").Apply(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: diary},
		spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`)
	f.run(t, mount(pod("diary", ""), corev1.VolumeSource{
		PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "diary"},
	}))
	harness.Must(f.app("diary", "write", "/data/app.log", "the user's own"))
	logs := f.server.Aksle(t, "logs", "-g", f.id.Group(), f.id.Name())
	harness.Contains(t, logs, f.nodes[0].Name, "kube-apiserver")
	if strings.Contains(logs, "the user's own") {
		t.Error("the logs hold a file of a volume")
	}
}
