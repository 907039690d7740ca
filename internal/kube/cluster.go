// Package kube applies objects to a cluster, waits until they are ready, and prunes them.
package kube

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/go-logr/logr"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/discovery"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Cluster is a client of one cluster.
type Cluster struct {
	client.Client
	config *rest.Config
}

// Connect makes a client that knows Kubernetes' own types, and any more that are given. It sends no request.
func Connect(config *rest.Config, more ...func(*runtime.Scheme) error) (*Cluster, error) {
	scheme := runtime.NewScheme()
	types := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, apiextensionsv1.AddToScheme)
	types.Register(more...)
	if err := types.AddToScheme(scheme); err != nil {
		return nil, err
	}
	// Every client derived from this one shares its connections.
	shared, err := rest.TransportFor(config)
	if err != nil {
		return nil, fmt.Errorf("connect to the cluster: %w", err)
	}
	return newCluster(config.Host, shared, client.Options{Scheme: scheme})
}

func newCluster(host string, roundTripper http.RoundTripper, options client.Options) (*Cluster, error) {
	config := &rest.Config{Host: host, Transport: roundTripper, QPS: -1, WarningHandlerWithContext: rest.NoWarnings{}}
	// Without one, the library prints a stack to say that it has no log.
	options.Log = logr.FromSlogHandler(slog.DiscardHandler)
	c, err := client.New(config, options)
	if err != nil {
		return nil, fmt.Errorf("connect to the cluster: %w", err)
	}
	return &Cluster{Client: c, config: config}, nil
}

// As returns a client with the rights of a service account.
func (c *Cluster) As(namespace, serviceAccount string) (*Cluster, error) {
	user := transport.ImpersonationConfig{UserName: userOf(namespace, serviceAccount)}
	return newCluster(c.config.Host, transport.NewImpersonatingRoundTripper(user, c.config.Transport),
		client.Options{Scheme: c.Scheme(), Mapper: c.RESTMapper()})
}

func userOf(namespace, serviceAccount string) string {
	return "system:serviceaccount:" + namespace + ":" + serviceAccount
}

// Ping checks that the cluster answers, and accepts our credentials.
func (c *Cluster) Ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	api, err := discovery.NewDiscoveryClientForConfig(c.config)
	if err != nil {
		return err
	}
	return api.RESTClient().Get().AbsPath("/api").MaxRetries(0).Do(ctx).Error()
}

// Config returns the configuration of this client, for other libraries.
func (c *Cluster) Config() *rest.Config { return rest.CopyConfig(c.config) }

// DryRun returns a client whose writes are checked, and change nothing.
func (c *Cluster) DryRun() *Cluster {
	return &Cluster{Client: client.NewDryRunClient(c.Client), config: c.config}
}
