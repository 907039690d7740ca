package e2e

import (
	"fmt"
	"path"
	"testing"

	h "github.com/aksle-dev/aksle/test/harness"
)

func claimManifest(name, class, mode, spec string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: %s},
		spec: {%s storageClassName: %s, accessModes: [%s], resources: {requests: {storage: 2Gi}}}}`, name, spec, class, mode)
}

func usesClaim(name string) string {
	return `volumes: [{name: data, persistentVolumeClaim: {claimName: ` + name + `}}],`
}

func classManifest(driver, fields string) string {
	return `{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: $NS}, ` + fields + ` provisioner: ` + driver + `}`
}

func TestVolumesAsOnAzure(t *testing.T) {
	sideBySide(t, map[string]func(*testing.T, h.Namespace){
		"a disk's file system is not shared": func(t *testing.T, n h.Namespace) {
			n.Apply(claimManifest("disk", "managed-csi", "ReadWriteMany", ""))
			n.Apply(claimManifest("share", "azurefile-csi", "ReadWriteMany", ""))
			n.Apply(podManifest("pod", "", usesClaim("disk"), mountsData))
			n.AwaitEvent("ProvisioningFailed", "cannot share a disk's file system")
			n.Await("v1/persistentvolumeclaims/share", "{.status.phase}", "Bound")
			n.Await("v1/persistentvolumeclaims/disk", "{.status.phase}", "Pending")
		},
		"a disk is on one node at a time": func(t *testing.T, n h.Namespace) {
			n.Apply(classManifest("disk.csi.azure.com", "parameters: {skuname: Premium_ZRS},"))
			n.Apply(claimManifest("disk", "$NS", "ReadWriteOnce", ""))
			all := n.Nodes(t, "")
			n.Apply(podManifest("first", "", usesClaim("disk")+"nodeName: "+all[0].Name+",", mountsData))
			n.Await("v1/pods/first", podState, isReady)
			n.Apply(podManifest("second", "", usesClaim("disk")+"nodeName: "+all[1].Name+",", mountsData))
			n.AwaitEvent("Multi-Attach error")
			n.Delete("v1/pods/first")
			n.Await("v1/pods/second", podState, isReady)
		},
		"a local disk stays in its zone": func(t *testing.T, n h.Namespace) {
			n.Apply(classManifest("disk.csi.azure.com", "volumeBindingMode: WaitForFirstConsumer,"))
			n.Apply(claimManifest("disk", "$NS", "ReadWriteOnce", ""))
			n.Apply(podManifest("pod", "", usesClaim("disk")+"nodeSelector: {topology.kubernetes.io/zone: westeurope-2},", mountsData))
			volume := n.Await("v1/persistentvolumeclaims/disk", "{.spec.volumeName}", "pvc-")
			n.Await("/v1/persistentvolumes/"+volume, "{.spec.nodeAffinity}", "westeurope-2")
		},
		"a driver works once it is installed": func(t *testing.T, n h.Namespace) {
			n.Apply(classManifest("blob.csi.azure.com", ""))
			n.Apply(claimManifest("blobs", "$NS", "ReadWriteMany", ""))
			n.AwaitEvent("ExternalProvisioning")
			n.Await("v1/persistentvolumeclaims/blobs", "{.status.phase}", "Pending")
			n.Apply(`{apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: blob.csi.azure.com}, spec: {attachRequired: false}}`)
			n.Await("v1/persistentvolumeclaims/blobs", "{.status.phase}", "Bound")
		},
		"a snapshot is taken, restored and deleted": func(t *testing.T, n h.Namespace) {
			const snapshot = "snapshot.storage.k8s.io/v1/volumesnapshots/backup"
			n.Apply(classManifest("disk.csi.azure.com", ""))
			n.Apply(claimManifest("disk", "$NS", "ReadWriteOnce", ""))
			n.Apply(claimManifest("copy", "$NS", "ReadWriteOnce",
				"dataSource: {apiGroup: snapshot.storage.k8s.io, kind: VolumeSnapshot, name: backup},"))
			n.Apply(`{apiVersion: snapshot.storage.k8s.io/v1, kind: VolumeSnapshot, metadata: {name: backup},
				spec: {volumeSnapshotClassName: $NS, source: {persistentVolumeClaimName: disk}}}`)
			n.Await(snapshot, "{.status.readyToUse} {.status.error.message}", "false there is no VolumeSnapshotClass")
			n.Await("v1/persistentvolumeclaims/copy", "{.status.phase}", "Pending")
			n.Apply(`{apiVersion: snapshot.storage.k8s.io/v1, kind: VolumeSnapshotClass, metadata: {name: $NS},
				driver: disk.csi.azure.com, deletionPolicy: Delete}`)
			n.Await(snapshot, "{.status.readyToUse} {.status.restoreSize} ({.status.error})", "true 2Gi ()")
			n.Await("v1/persistentvolumeclaims/copy", "{.status.phase}", "Bound")
			content := "/snapshot.storage.k8s.io/v1/volumesnapshotcontents/" + n.Await(snapshot, "{.status.boundVolumeSnapshotContentName}")
			n.Await(content, "{.status.readyToUse}", "true")
			other := n.NewNamespace(t)
			other.Apply(`{apiVersion: snapshot.storage.k8s.io/v1, kind: VolumeSnapshot, metadata: {name: backup},
				spec: {source: {persistentVolumeClaimName: none}}}`)
			other.Await(snapshot, "{.status.error.message}", "not found")
			h.Check(t, other.Patch(snapshot, `status: {readyToUse: true, boundVolumeSnapshotContentName: `+path.Base(content)+`}`, "status"))
			other.Apply(claimManifest("copy", n.Name, "ReadWriteOnce",
				"dataSource: {apiGroup: snapshot.storage.k8s.io, kind: VolumeSnapshot, name: backup},"))
			other.AwaitEvent("belongs to another snapshot")
			n.Delete(snapshot)
			n.AwaitGone(content)
		},
	})
}

func TestAnAddonsClassGivesAddresses(t *testing.T) {
	const standIn = `labels: {aksle.dev/stand-in: "true"}`
	sideBySide(t, map[string]func(*testing.T, h.Namespace){
		"Ingress": func(t *testing.T, n h.Namespace) {
			apply := func(name, metadata, spec string) {
				h.Eventually(t, func() error { // another case's webhook may be starting
					return n.TryApply(`{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {` + metadata + ` name: ` + name + `},
						spec: {` + spec + ` defaultBackend: {service: {name: web, port: {number: 80}}}}}`)
				})
			}
			apply("another", "", "ingressClassName: own,")
			apply("named", "", "ingressClassName: $NS,")
			apply("annotated", "annotations: {kubernetes.io/ingress.class: example.test/$NS},", "")
			n.Apply(`{apiVersion: v1, kind: Service, metadata: {name: front}, spec: {type: LoadBalancer, ports: [{port: 80}]}}`)
			n.Apply(`{apiVersion: networking.k8s.io/v1, kind: IngressClass, spec: {controller: example.test/$NS},
				metadata: {name: $NS, ` + standIn + `, annotations: {aksle.dev/service: $NS/front}}}`)
			const address = "{.status.loadBalancer.ingress[0].ip}"
			front := n.Await("v1/services/front", address, "203.")
			n.Await("networking.k8s.io/v1/ingresses/named", address, front)
			n.Await("networking.k8s.io/v1/ingresses/annotated", address, front)
			h.Equal(t, "the status for a user's class", n.Await("networking.k8s.io/v1/ingresses/another", "{.status.loadBalancer}"), "{}")
		},
		"Gateway": func(t *testing.T, n h.Namespace) {
			n.Define("gateway.networking.k8s.io", "Gateway", "gateways", "Namespaced")
			n.Define("gateway.networking.k8s.io", "GatewayClass", "gatewayclasses", "Cluster")
			n.Apply(`{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: front}, spec: {gatewayClassName: $NS}}`)
			n.Apply(`{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {name: $NS, ` + standIn + `}}`)
			n.Await("gateway.networking.k8s.io/v1/gateways/front", "{.status.addresses[0].value} {.status.conditions[*].type}",
				"198.51.100.", "Programmed")
		},
	})
}
