package cli

import (
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/aksle-dev/aksle/internal/agent"
	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/providers/arc"
	"github.com/aksle-dev/aksle/internal/source"
)

// clusterAccess is how an agent reaches its cluster, and what it does there.
type clusterAccess struct {
	kubeconfig, context string
	gitOps              bool
	sources             source.Options
}

func (a *clusterAccess) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&a.kubeconfig, "kubeconfig", "",
		"the cluster's kubeconfig (default: kubectl's or, in a pod, its service account)")
	cmd.Flags().StringVar(&a.context, "context", "", "the kubeconfig's context (default: its current one)")
	cmd.Flags().BoolVar(&a.gitOps, "gitops", true, "let the server apply extensions and Flux configurations with the agent's rights")
	addSourceFlags(cmd.Flags(), &a.sources)
}

// equip gives an agent its cluster, and its way to sources.
func (a *clusterAccess) equip(cmd *cobra.Command, to *agent.Agent) (err error) {
	if to.Fetcher, err = a.sources.Fetcher(); err != nil {
		return err
	}
	setUpLogging(slog.LevelInfo)
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = a.kubeconfig
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules,
		&clientcmd.ConfigOverrides{CurrentContext: a.context}).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return errors.New("there is no cluster to connect: name a kubeconfig that has a current context with --kubeconfig")
	}
	if err != nil {
		return fmt.Errorf("read the kubeconfig: %w", err)
	}
	to.Cluster, err = agent.Watch(cmd.Context(), config, a.gitOps)
	return err
}

func agentCommand() *cobra.Command {
	var endpoint, caFile, id, keyFile string
	var access clusterAccess
	cmd := &cobra.Command{
		Use: "agent", Short: "Run the agent of an Arc cluster that is already registered", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			a, err := newAgent(endpoint, caFile, arm.CleanID(strings.TrimSpace(id)), keyFile)
			if err != nil {
				return err
			}
			if err := access.equip(cmd, a); err != nil {
				return err
			}
			a.Run(cmd.Context())
			return nil
		},
	}
	cmd.Flags().StringVar(&endpoint, "endpoint", "", "the server's URL")
	cmd.Flags().StringVar(&caFile, "ca", "", "the certificate that verifies the server (default: the system's roots)")
	cmd.Flags().StringVar(&id, "cluster-id", "", "the connected cluster's resource id")
	cmd.Flags().StringVar(&keyFile, "key", "", "the RSA private key whose public half the resource holds, in PEM")
	access.addFlags(cmd)
	for _, name := range []string{"endpoint", "cluster-id", "key"} {
		_ = cmd.MarkFlagRequired(name) // they exist
	}
	return cmd
}

// newAgent checks and reads all that an agent needs, apart from its cluster.
func newAgent(endpoint, caFile string, id arm.ID, keyFile string) (a *agent.Agent, err error) {
	a = &agent.Agent{ID: id, Version: strings.TrimPrefix(version(), "v")}
	if a.Endpoint, err = parseEndpoint(endpoint); err != nil {
		return nil, err
	}
	if !id.Names(arc.ClusterType) {
		return nil, fmt.Errorf("the cluster id %q is not of the form /subscriptions/ID/resourceGroups/GROUP/providers/%s/NAME",
			id, arc.ClusterType)
	}
	if a.Key, err = parseFile("key", keyFile, agent.ParseKey); err != nil {
		return nil, err
	}
	if caFile != "" {
		a.Roots, err = parseFile("CA", caFile, agent.ParseRoots)
	}
	return a, err
}

func parseEndpoint(text string) (string, error) {
	endpoint := strings.TrimRight(strings.TrimSpace(text), "/")
	if u, err := url.Parse(endpoint); err != nil || u.Hostname() == "" || endpoint != "https://"+u.Host {
		return "", errors.New("the endpoint must be an https URL with nothing but host and port, such as https://127.0.0.1:7443")
	}
	return endpoint, nil
}

func parseFile[T any](what, path string, parse func([]byte) (T, error)) (parsed T, err error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return parsed, fmt.Errorf("read the %s: %w", what, err)
	}
	if parsed, err = parse(content); err != nil {
		err = fmt.Errorf("the %s %s cannot be used: %w", what, path, err)
	}
	return parsed, err
}
