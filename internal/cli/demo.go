package cli

import (
	"net/http"
	"path/filepath"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/aksle-dev/aksle/internal/client"
	"github.com/aksle-dev/aksle/internal/nodes"
	"github.com/aksle-dev/aksle/internal/pki"
)

// runDemo creates the cluster "demo" unless it is there, writes its kubeconfig and shows its nodes.
func runDemo(cmd *cobra.Command, connection client.Connection, dataDir string) error {
	c, err := client.New(connection)
	if err != nil {
		return err
	}
	id := clusterID(c, defaultGroup, "demo")
	existing, err := c.Do(cmd.Context(), http.MethodGet, c.URL(id, clusterVersion), nil)
	switch {
	case client.IsNotFound(err):
		err = createCluster(cmd, c, id, defaultCluster)
	case err == nil && existing.Body.Is("properties.powerState.code", "Stopped"):
		_, err = c.Change(cmd.Context(), http.MethodPost, c.URL(id.Child("start"), clusterVersion), nil)
	}
	if err != nil {
		return err
	}
	kubeconfig, err := fetchKubeconfig(cmd.Context(), c, id, false)
	if err != nil {
		return err
	}
	path, _ := filepath.Abs(filepath.Join(dataDir, "demo.kubeconfig")) // the server has resolved the folder already
	if err := pki.WriteFile(path, kubeconfig); err != nil {
		return err
	}
	if err := showNodes(cmd, kubeconfig); err != nil {
		return err
	}
	printf(cmd, "\nThe cluster is running. Try:\n  kubectl --kubeconfig %s get nodes\n\nCtrl-C stops the server; the "+
		"cluster comes back with it.\n", quoteIfNeeded(path))
	return nil
}

func showNodes(cmd *cobra.Command, kubeconfig []byte) error {
	config, err := clientcmd.RESTConfigFromKubeConfig(kubeconfig)
	if err != nil {
		return err
	}
	cluster, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	list, err := cluster.CoreV1().Nodes().List(cmd.Context(), metav1.ListOptions{})
	if err != nil {
		return err
	}
	rows := [][]string{{"NAME", "STATUS", "VERSION", "SIZE"}}
	for i := range list.Items {
		node, status := &list.Items[i], "NotReady"
		if nodes.IsReady(node) {
			status = "Ready"
		}
		rows = append(rows, []string{node.Name, status, node.Status.NodeInfo.KubeletVersion, node.Labels[corev1.LabelInstanceTypeStable]})
	}
	return printTable(cmd, rows)
}
