package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"

	"github.com/spf13/cobra"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/client-go/rest"
	apiserver "k8s.io/kubernetes/cmd/kube-apiserver/app"
	"k8s.io/kubernetes/cmd/kube-apiserver/app/options"

	"github.com/aksle-dev/aksle/internal/controlplane"
)

const inheritedSocket = 3

// newAPIServerCommand is the stock API server, with one more admission plugin, and two options that have no flag.
func newAPIServerCommand() *cobra.Command {
	o := options.NewServerRunOptions()
	const quotaPlugin = "AksleStoreQuota"
	plugins := o.Admission.GenericAdmission
	plugins.Plugins.Register(quotaPlugin, func(io.Reader) (admission.Interface, error) {
		return controlplane.StoreQuota{Link: os.Getenv(controlplane.RefusalVariable)}, nil
	})
	plugins.RecommendedPluginOrder = append([]string{quotaPlugin}, plugins.RecommendedPluginOrder...)
	command := &cobra.Command{
		Use: controlplane.APIServer,
		RunE: func(*cobra.Command, []string) error {
			listener, err := net.FileListener(os.NewFile(inheritedSocket, "socket"))
			if err != nil {
				return fmt.Errorf("use the inherited socket: %w", err)
			}
			o.SecureServing.Listener = listener
			// A token that has been revoked must stop working when the operation says so, not ten seconds later.
			o.Authentication.TokenSuccessCacheTTL = 0
			return runAPIServer(context.Background(), o)
		},
	}
	for _, flags := range o.Flags().FlagSets {
		command.Flags().AddFlagSet(flags)
	}
	return command
}

func runAPIServer(ctx context.Context, o *options.ServerRunOptions) error {
	rest.SetDefaultWarningHandler(rest.NoWarnings{})
	if err := o.GenericServerRunOptions.ComponentGlobalsRegistry.Set(); err != nil {
		return err
	}
	completed, err := o.Complete(ctx)
	if err != nil {
		return err
	}
	if err := errors.Join(completed.Validate()...); err != nil {
		return err
	}
	return apiserver.Run(ctx, completed)
}
