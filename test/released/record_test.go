package released

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/uuid"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/client"
	"github.com/aksle-dev/aksle/internal/source/sourcetest"
	h "github.com/aksle-dev/aksle/test/harness"
)

// record has the binary under test write a fixture: a data folder, a backup, and what a client knew of both.
func record(t *testing.T, fixture string) {
	charts := sourcetest.NewChartRepository(t)
	charts.Publish("sample", "1.0.0", chart)
	s := h.Start(t, "--extensions", catalogueOf(t, charts))
	group := arm.GroupID(s.Subscription, "kept")
	k := known{Reads: map[string]arm.Doc{}}
	remember := func(id arm.ID, version string, body arm.Doc) {
		s.Put(t, id, version, body)
		k.Reads[string(id)+"?"+version] = nil
	}
	in := func(path string) arm.ID { return group.Child("providers", path) }
	remember(group, h.GroupVersion, h.JSON(`{"location": "westeurope", "tags": {"team": "shop"}}`))

	for _, c := range [][3]string{
		{"Microsoft.Network/virtualNetworks/net", h.NetworkVersion, `"addressSpace": {"addressPrefixes": ["10.1.0.0/16"]}`},
		{"Microsoft.Network/virtualNetworks/net/subnets/nodes", h.NetworkVersion, `"addressPrefix": "10.1.0.0/20"`},
		{"Microsoft.Network/routeTables/routes", h.NetworkVersion, `"routes": [{"name": "out", "properties": {"nextHopType": "Internet"}}]`},
		{"Microsoft.Network/publicIPAddresses/front", h.NetworkVersion, ``},
		{"Microsoft.OperationalInsights/workspaces/logs", "2023-09-01", ``},
		{"Microsoft.ContainerRegistry/registries/images", "2023-07-01", ``},
		{"Microsoft.Storage/storageAccounts/files", "2024-01-01", `"accessTier": "Cool"`},
		{"Microsoft.ManagedIdentity/userAssignedIdentities/app", "2024-11-30", ``},
		{"Microsoft.KubernetesConfiguration/privateLinkScopes/scope",
			"2024-11-01-preview", fmt.Sprintf(`"clusterResourceId": %q`, h.ArcID(group, "edge"))},
		{"Microsoft.Network/privateEndpoints/door", h.NetworkVersion, fmt.Sprintf(
			`"privateLinkServiceConnections": [{"name": "a", "properties": {"privateLinkServiceId": %q, "groupIds": ["KubernetesConfiguration"]}}]`,
			in("Microsoft.KubernetesConfiguration/privateLinkScopes/scope"))},
	} {
		remember(in(c[0]), c[1], h.JSON(`{"location": "westeurope", "properties": {%s}}`, c[2]))
	}
	remember(h.ArcID(group, "edge"), h.ArcVersion, h.ArcBody())

	cluster, stopped := h.ClusterID(group, "shop"), h.ClusterID(group, "stopped")
	remember(cluster, h.AKSVersion, h.ClusterBody("kubernetesVersion", "1.35",
		"pool.vnetSubnetID", in("Microsoft.Network/virtualNetworks/net/subnets/nodes")))
	remember(cluster.Child("agentPools/work"), h.AKSVersion, h.PoolBody("count", 2, "availabilityZones", []string{"1", "2"}))
	remember(cluster.Child("maintenanceConfigurations/default"), h.AKSVersion,
		h.JSON(`{"properties": {"timeInWeek": [{"day": "Monday"}]}}`))
	remember(stopped, h.AKSVersion, h.ClusterBody())
	for _, id := range []arm.ID{cluster, stopped} {
		kube := s.Admin(t, id)
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "kept"}, StringData: map[string]string{"of": id.Name()}}
		h.Must(kube.CoreV1().Secrets("default").Create(t.Context(), secret, metav1.CreateOptions{}))
		kube.Deploy(t, h.Deployment("web", 2, "10m"))
		k.Kubeconfigs = append(k.Kubeconfigs, string(kube.Kubeconfig))
	}
	s.Post(t, stopped.Child("stop"), h.AKSVersion, nil)
	issuer := s.Get(t, cluster, h.AKSVersion).Text("properties.oidcIssuerProfile.issuerURL")
	remember(in("Microsoft.ManagedIdentity/userAssignedIdentities/app/federatedIdentityCredentials/pod"), "2024-11-30", h.JSON(
		`{"properties": {"issuer": %q, "subject": "system:serviceaccount:default:default", "audiences": [%q]}}`, issuer, exchange))

	configurations := cluster.Child("providers/Microsoft.KubernetesConfiguration")
	remember(configurations.Child("extensions/sample"), extensionVersion, h.JSON(`{"properties": {"extensionType": "example.sample"}}`))
	remember(configurations.Child("fluxConfigurations/shop"), fluxVersion, configurationOf(t, "one"))
	awaitRelease(t, s.Admin(t, cluster), "one")

	remember(s.Scope().Child("providers/Microsoft.Authorization/roleDefinitions", uuid.NewString()), h.RoleVersion, h.JSON(
		`{"properties": {"roleName": "Looks", "assignableScopes": [%q], "permissions": [{"actions": ["*/read"]}]}}`, s.Scope()))
	reader, objectID := s.Principal(t)
	k.Reads[string(s.Assign(t, "Looks", objectID, group))+"?"+h.RoleVersion] = nil
	k.Reader = reader.Connection
	for key := range k.Reads {
		id, version, _ := strings.Cut(key, "?")
		k.Reads[key] = s.Get(t, arm.ID(id), version)
	}

	h.Check(t, os.MkdirAll(fixture, 0o755))
	s.Aksle(t, "backup", filepath.Join(fixture, "backup.gz"))
	s.Stop()
	h.Check(t, os.WriteFile(filepath.Join(fixture, "known.json"), h.Must(json.MarshalIndent(k, "", " ")), 0o644))
	pack(t, s.Dir, filepath.Join(fixture, "folder.tar.gz"))
}

// pack leaves out what belongs to the recording machine: logs, and its trusted roots.
func pack(t *testing.T, dir, archive string) {
	files := sourcetest.Files{}
	h.Check(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && name != client.BundleFile {
			if files[name] = ""; !strings.HasSuffix(name, ".log") {
				files[name] = string(h.Must(os.ReadFile(filepath.Join(dir, name))))
			}
		}
		return err
	}))
	h.Check(t, os.WriteFile(archive, sourcetest.Archive(t, "", files), 0o644))
}

func unpack(t *testing.T, archive, dir string) {
	entries := tar.NewReader(h.Must(gzip.NewReader(bytes.NewReader(h.Must(os.ReadFile(archive))))))
	for {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return
		}
		h.Check(t, err)
		path := filepath.Join(dir, header.Name)
		h.Check(t, os.MkdirAll(filepath.Dir(path), 0o700))
		h.Check(t, os.WriteFile(path, h.Must(io.ReadAll(entries)), 0o600))
	}
}
