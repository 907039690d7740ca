package main

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	utilversion "k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/apiserver/pkg/util/compatibility"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/component-base/cli"
	basecompatibility "k8s.io/component-base/compatibility"
	controllermanager "k8s.io/kubernetes/cmd/kube-controller-manager/app"
	scheduler "k8s.io/kubernetes/cmd/kube-scheduler/app"

	"github.com/aksle-dev/aksle/internal/controlplane"
	"github.com/aksle-dev/aksle/internal/helm"
	"github.com/aksle-dev/aksle/internal/kustomize"
	"github.com/aksle-dev/aksle/internal/nodes/simulated"
	"github.com/aksle-dev/aksle/internal/nodes/simulator"
)

// components maps the name under which a child is started to its main function.
var components = map[string]func() int{
	controlplane.APIServer:         kubernetesComponent(newAPIServerCommand),
	controlplane.ControllerManager: kubernetesComponent(gated(controllermanager.NewControllerManagerCommand)),
	controlplane.Scheduler:         kubernetesComponent(gated(func() *cobra.Command { return scheduler.NewSchedulerCommand() })),
	simulated.Simulator:            func() int { return exitStatus(simulator.Run(context.Background(), os.Args[1:])) },
	kustomize.Job.Name:             kustomize.Job.Main,
	helm.Job.Name:                  helm.Job.Main,
	helm.DefinitionsJob.Name:       helm.DefinitionsJob.Main,
}

func exitStatus(err error) int {
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}

func kubernetesComponent(newCommand func() *cobra.Command) func() int {
	return func() int {
		if err := reportVersion(os.Getenv(controlplane.VersionVariable)); err != nil {
			return exitStatus(err)
		}
		return exitStatus(cli.RunNoErrOutput(newCommand()))
	}
}

func gated(newCommand func() *cobra.Command) func() *cobra.Command {
	return func() *cobra.Command {
		defer controlplane.AwaitGate()
		return newCommand()
	}
}

// labelledVersion puts the cluster's version in /version, which --emulated-version alone does not.
type labelledVersion struct {
	basecompatibility.MutableEffectiveVersion
	label *utilversion.Version
}

func (v labelledVersion) Info() *version.Info {
	info := v.MutableEffectiveVersion.Info()
	info.GitVersion, info.GitCommit, info.Minor = "v"+v.label.String(), "", utilversion.Itoa(v.label.Minor())
	return info
}

func reportVersion(text string) error {
	label, err := utilversion.ParseSemantic(text)
	if err != nil {
		return err
	}
	registry := compatibility.DefaultComponentGlobalsRegistry
	registry.Reset()
	return registry.Register(basecompatibility.DefaultKubeComponent,
		labelledVersion{compatibility.DefaultBuildEffectiveVersion(), label}, utilfeature.DefaultMutableFeatureGate)
}
