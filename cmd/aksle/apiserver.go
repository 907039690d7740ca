package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"

	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"
	genericapiserver "k8s.io/apiserver/pkg/server"
	"k8s.io/client-go/kubernetes"

	"k8s.io/klog/v2"
	apiserver "k8s.io/kubernetes/cmd/kube-apiserver/app"
	"k8s.io/kubernetes/cmd/kube-apiserver/app/options"
	kubecontrolplane "k8s.io/kubernetes/pkg/controlplane"
	"k8s.io/kubernetes/pkg/controlplane/controller/kubernetesservice"
	"k8s.io/kubernetes/pkg/controlplane/reconcilers"

	"github.com/aksle-dev/aksle/internal/controlplane"
	"github.com/aksle-dev/aksle/internal/controlplane/lean"
	"github.com/aksle-dev/aksle/internal/notice"
)

// apiServer is the stock API server, with its additions, a quicker start, and two options that have no flag.
type apiServer struct {
	options   *options.ServerRunOptions
	additions *additions
	direct    *lean.Direct
	// seeding runs while the server is built.
	seeding errgroup.Group
}

func newAPIServer(direct *lean.Direct, notify notice.Sink) (*apiServer, *pflag.FlagSet) {
	o := options.NewServerRunOptions()
	return &apiServer{options: o, additions: newAdditions(o.Admission.GenericAdmission, notify), direct: direct}, joinFlags(o.Flags())
}

// prepare returns what runs the server. From then on, direct callers are answered.
func (s *apiServer) prepare(ctx context.Context) (run func(context.Context) error, err error) {
	o := s.options
	if o.SecureServing.Listener, err = net.FileListener(os.NewFile(controlplane.InheritedSocket, "socket")); err != nil {
		return nil, fmt.Errorf("use the inherited socket: %w", err)
	}
	// A token that has been revoked must stop working when the operation says so, not ten seconds later.
	o.Authentication.TokenSuccessCacheTTL = 0
	if err := o.GenericServerRunOptions.ComponentGlobalsRegistry.Set(); err != nil {
		return nil, err
	}
	completed, err := o.Complete(ctx)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(completed.Validate()...); err != nil {
		return nil, err
	}
	etcd, err := lean.Connect(o.Etcd.StorageConfig.Transport)
	if err != nil {
		return nil, err
	}
	config, err := newConfig(completed, s.direct, etcd)
	if err != nil {
		return nil, err
	}
	s.seeding.Go(func() error {
		return etcd.Seed(ctx, o.Etcd.StorageConfig.Prefix, config.KubeAPIs.ControlPlane.StorageFactory,
			func() lean.Seeds { return seeds(o.ServiceClusterIPRanges) })
	})
	generic := config.KubeAPIs.ControlPlane.Generic
	generic.DisabledPostStartHooks.Insert(slowHooks...)
	generic.DisabledPostStartHooks.Insert(lean.ServiceRangeHooks...)
	generic.AddPostStartHookOrDie("aksle/bootstrap", bootstrap)
	if err := s.additions.configure(config); err != nil {
		return nil, err
	}
	return s.build(ctx, config)
}

func (s *apiServer) build(ctx context.Context, config *apiserver.Config) (run func(context.Context) error, err error) {
	completed, err := config.Complete()
	if err != nil {
		return nil, err
	}
	server, err := apiserver.CreateServerChain(completed)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(s.additions.install(ctx, server), keepServiceRange(server.GenericAPIServer, config)); err != nil {
		return nil, err
	}
	prepared, err := server.PrepareRun()
	if err != nil {
		return nil, err
	}
	documents := config.KubeAPIs.ControlPlane.Generic.OpenAPIV3Config
	clear(documents.Definitions) // they are made again for the few documents that are read
	documents.Definitions = nil
	if err := s.seeding.Wait(); err != nil {
		// Bootstrap then makes the objects one by one, or lets a full store pass.
		klog.ErrorS(err, "Could not seed the storage")
	}
	s.direct.Open(server.GenericAPIServer.Handler)
	return prepared.Run, lean.FillCaches(ctx, server, config.KubeAPIs.ControlPlane.VersionedInformers)
}

func keepServiceRange(server *genericapiserver.GenericAPIServer, config *apiserver.Config) error {
	plane := config.KubeAPIs.ControlPlane
	_, port, portErr := plane.Generic.SecureServing.HostPort()
	client, err := kubernetes.NewForConfig(plane.Generic.LoopbackClientConfig)
	ranges := &lean.ServiceRange{
		File: controlplane.OwnFolder().ServiceRanges(), Client: client, Services: plane.VersionedInformers.Core().V1().Services(),
		Kubernetes: kubernetesservice.Config{
			PublicIP: plane.Generic.PublicAddress, ServicePort: config.KubeAPIs.APIServerServicePort, PublicServicePort: port,
			EndpointReconciler: reconcilers.NewNoneEndpointReconciler(), EndpointInterval: kubecontrolplane.DefaultEndpointReconcilerInterval,
		},
	}
	server.Handler.NonGoRestfulMux.UnlistedHandle(controlplane.ServiceRangesPath, ranges)
	return errors.Join(portErr, err,
		server.AddPostStartHook("aksle/service-range", func(hook genericapiserver.PostStartHookContext) error {
			return ranges.Follow(hook)
		}))
}
