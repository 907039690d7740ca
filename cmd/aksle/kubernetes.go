package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	cliflag "k8s.io/component-base/cli/flag"
	"k8s.io/klog/v2"
	"k8s.io/klog/v2/textlogger"
	controllermanager "k8s.io/kubernetes/cmd/kube-controller-manager/app"
	controlleroptions "k8s.io/kubernetes/cmd/kube-controller-manager/app/options"
	scheduler "k8s.io/kubernetes/cmd/kube-scheduler/app"
	scheduleroptions "k8s.io/kubernetes/cmd/kube-scheduler/app/options"

	"github.com/aksle-dev/aksle/internal/controlplane"
	"github.com/aksle-dev/aksle/internal/controlplane/lean"
	"github.com/aksle-dev/aksle/internal/nodes/simulated"
	"github.com/aksle-dev/aksle/internal/nodes/simulator"
	"github.com/aksle-dev/aksle/internal/notice"
	"github.com/aksle-dev/aksle/internal/process"
)

// runKubernetes runs one cluster's API server, controller manager, scheduler and simulator, until one of them ends.
func runKubernetes(ctx context.Context) error {
	lean.PutOffCollection()
	lean.RetrySooner()
	rest.SetDefaultWarningHandler(rest.NoWarnings{})
	if err := reportVersion(os.Getenv(controlplane.VersionVariable)); err != nil {
		return err
	}
	direct, notify := lean.NewDirect(), notice.To(os.Stdout)
	// The components share their version and feature gates, so all declare their flags before any are read.
	manager, err := controlleroptions.NewKubeControllerManagerOptions()
	if err != nil {
		return err
	}
	known, disabled, aliases := controllermanager.KnownControllers(), controllermanager.ControllersDisabledByDefault(),
		controllermanager.ControllerAliases()
	managerFlags, scheduling := joinFlags(manager.Flags(known, disabled, aliases)), scheduleroptions.NewOptions()
	server, serverFlags := newAPIServer(direct, notify)
	args := controlplane.SplitArgs(os.Args[1:])
	if err := errors.Join(serverFlags.Parse(args[controlplane.APIServer]), managerFlags.Parse(args[controlplane.ControllerManager]),
		joinFlags(*scheduling.Flags).Parse(args[controlplane.Scheduler])); err != nil {
		return err
	}
	manager.Master, scheduling.Master = direct.Address(user.KubeControllerManager), direct.Address(user.KubeScheduler)
	simulation := &rest.Config{Host: direct.Address("aksle:simulator", user.SystemPrivilegedGroup), QPS: -1}

	serve, err := server.prepare(ctx)
	if err != nil {
		return fmt.Errorf("%s: %w", controlplane.APIServer, err)
	}
	ended := make(chan error)
	go func() { ended <- fmt.Errorf("%s ended: %w", controlplane.APIServer, serve(ctx)) }()
	go func() {
		awaitReady(ctx, simulation)
		start(ctx, ended, controlplane.ControllerManager, func(ctx context.Context) error {
			config, err := manager.Config(ctx, known, disabled, aliases)
			if err != nil {
				return err
			}
			return controllermanager.Run(ctx, config.Complete())
		})
		start(ctx, ended, controlplane.Scheduler, func(ctx context.Context) error {
			config, running, err := scheduler.Setup(ctx, scheduling)
			if err != nil {
				return err
			}
			return scheduler.Run(ctx, config, running)
		})
		start(ctx, ended, simulated.Simulator, func(ctx context.Context) error {
			slog.SetDefault(slog.New(logr.ToSlogHandler(klog.FromContext(ctx))))
			return simulator.Run(ctx, simulation, os.Getenv(controlplane.SimulationVariable), notify)
		})
	}()
	return <-ended
}

func joinFlags(named cliflag.NamedFlagSets) *pflag.FlagSet {
	all := pflag.NewFlagSet("", pflag.ContinueOnError)
	for _, flags := range named.FlagSets {
		all.AddFlagSet(flags)
	}
	return all
}

// awaitReady holds the controllers back. Let through earlier, they would be refused, and back off for longer than they gained.
func awaitReady(ctx context.Context, config *rest.Config) {
	client := discovery.NewDiscoveryClientForConfigOrDie(config).RESTClient()
	_ = wait.PollUntilContextCancel(ctx, 10*time.Millisecond, false, func(ctx context.Context) (bool, error) {
		return client.Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error() == nil, nil
	})
}

// start runs a component with a log of its own.
func start(ctx context.Context, ended chan<- error, name string, run func(context.Context) error) {
	go func() {
		log, err := process.OpenLog(controlplane.OwnFolder().Log(name))
		if err == nil {
			err = run(klog.NewContext(ctx, textlogger.NewLogger(textlogger.NewConfig(textlogger.Output(log)))))
		}
		ended <- fmt.Errorf("%s ended: %w", name, err)
	}()
}
