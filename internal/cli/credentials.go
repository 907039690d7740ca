package cli

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	clientcmdv1 "k8s.io/client-go/tools/clientcmd/api/v1"
	"sigs.k8s.io/yaml"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/client"
	"github.com/aksle-dev/aksle/internal/pki"
)

func credentialsCommand() *cobra.Command {
	var file string
	var admin bool
	cmd := &cobra.Command{
		Use: "credentials NAME", Short: "Merge a cluster's credentials into a kubeconfig", Args: oneName, ValidArgsFunction: completeCluster,
		RunE: withCluster(func(cmd *cobra.Command, c *client.Client, id arm.ID) error {
			kubeconfig, err := fetchKubeconfig(cmd.Context(), c, id, admin)
			if err != nil {
				return err
			}
			if file == "-" {
				printf(cmd, "%s", kubeconfig)
				return nil
			}
			if file == "" {
				file = clientcmd.NewDefaultClientConfigLoadingRules().GetDefaultFilename()
			}
			name, err := mergeKubeconfig(file, kubeconfig)
			if err == nil {
				notef(cmd, "The current context of %s is now %s.\n", file, name)
			}
			return err
		}),
	}
	cmd.Flags().StringVarP(&file, "file", "f", "", "the kubeconfig to merge into, or - to print (default: kubectl's)")
	cmd.Flags().BoolVar(&admin, "admin", false, "fetch the administrator's credentials")
	return cmd
}

func fetchKubeconfig(ctx context.Context, c *client.Client, id arm.ID, admin bool) ([]byte, error) {
	action := "listClusterUserCredential"
	if admin {
		action = "listClusterAdminCredential"
	}
	response, err := c.Do(ctx, http.MethodPost, c.URL(id.Child(action), clusterVersion), nil)
	if err != nil {
		return nil, err
	}
	return base64.StdEncoding.DecodeString(response.Body.Objects("kubeconfigs")[0].Text("value"))
}

// mergeKubeconfig adds a cluster's context to a file, makes it current, and returns its name.
// It replaces only what it wrote itself, and it leaves a file that it cannot read untouched.
func mergeKubeconfig(path string, kubeconfig []byte) (string, error) {
	fresh, err := clientcmd.Load(kubeconfig)
	if err != nil {
		return "", err
	}
	if path, err = followLinks(path); err != nil {
		return "", err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	unlock, err := lockKubeconfig(path)
	if err != nil {
		return "", err
	}
	defer unlock()
	content, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	config, err := clientcmd.Load(content)
	if err == nil { // Load takes any YAML, and would drop what it does not know
		err = yaml.UnmarshalStrict(content, &clientcmdv1.Config{})
	}
	if err != nil {
		return "", fmt.Errorf("%s is not a kubeconfig that Aksle understands in full, and was left as it is: %w", path, err)
	}
	name := addContext(config, fresh)
	if content, err = clientcmd.Write(*config); err != nil {
		return "", err
	}
	return name, pki.WriteFile(path, content)
}

// lockKubeconfig takes the lock that kubectl takes.
func lockKubeconfig(path string) (unlock func(), err error) {
	lock := path + ".lock"
	for range 100 {
		var file *os.File
		if file, err = os.OpenFile(lock, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
			return func() { _, _ = file.Close(), os.Remove(lock) }, nil
		}
		if !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
		time.Sleep(50 * time.Millisecond)
	}
	return nil, fmt.Errorf("another program is changing %s; if none is, remove %s", path, lock)
}

// sourceExtension marks the contexts that Aksle wrote, with the user that each stands for.
const sourceExtension = "aksle.dev/user"

// addContext gives context, cluster and user one name: the cluster's, or else the first free one like it.
func addContext(config, fresh *clientcmdapi.Config) string {
	context := fresh.Contexts[fresh.CurrentContext]
	source, _ := json.Marshal(arm.Doc{"name": context.AuthInfo}) // a string always encodes
	usable := func(name string) bool {
		if existing := config.Contexts[name]; existing != nil {
			mark, _ := existing.Extensions[sourceExtension].(*runtime.Unknown)
			return mark != nil && bytes.Equal(mark.Raw, source) && existing.Cluster == name && existing.AuthInfo == name
		}
		return config.Clusters[name] == nil && config.AuthInfos[name] == nil
	}
	name := fresh.CurrentContext
	for n := 2; !usable(name); n++ {
		name = fmt.Sprintf("%s-%d", fresh.CurrentContext, n)
	}
	config.Clusters[name], config.AuthInfos[name] = fresh.Clusters[context.Cluster], fresh.AuthInfos[context.AuthInfo]
	if config.Contexts[name] == nil {
		config.Contexts[name] = &clientcmdapi.Context{
			Cluster: name, AuthInfo: name, Extensions: map[string]runtime.Object{
				sourceExtension: &runtime.Unknown{Raw: source, ContentType: runtime.ContentTypeJSON},
			},
		}
	}
	config.CurrentContext = name
	return name
}
