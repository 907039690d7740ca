package cli

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/client"
)

func logsCommand() *cobra.Command {
	var component string
	var lines int
	cmd := &cobra.Command{
		Use: "logs CLUSTER", Short: "Print the logs of a cluster's components", Args: oneName, ValidArgsFunction: completeCluster,
		RunE: withCluster(func(cmd *cobra.Command, c *client.Client, id arm.ID) error {
			response, err := c.Do(cmd.Context(), http.MethodGet,
				fmt.Sprintf("%s&lines=%d", c.URL(id.Child("componentLogs"), clusterVersion), lines), nil)
			if err != nil {
				return err
			}
			var others []string
			logs := response.Body.Objects("value")
			for _, log := range logs {
				if name := log.Text("component"); strings.Contains(name, component) {
					printf(cmd, "==> %s\n%s\n", name, strings.Join(log.Texts("lines"), "\n"))
				} else {
					others = append(others, name)
				}
			}
			if len(others) == len(logs) {
				return fmt.Errorf("the cluster has no log of a component %q; it has %v", component, others)
			}
			return nil
		}),
	}
	addGroupFlag(cmd)
	cmd.Flags().StringVarP(&component, "component", "c", "", "only components whose name holds this, such as apiserver")
	cmd.Flags().IntVarP(&lines, "lines", "n", 50, "how many of each log's last lines")
	return cmd
}
