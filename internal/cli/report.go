package cli

import (
	"context"
	"net/http"
	"net/url"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/client"
	"github.com/aksle-dev/aksle/internal/providers/aks/model"
)

func reportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "report", Short: "List what Aksle let pass without being able to check it", Args: cobra.NoArgs,
		RunE: withClient(func(cmd *cobra.Command, c *client.Client, _ []string) error {
			scope := scopeOf(cmd, c)
			if err := checkExists(cmd.Context(), c, scope); err != nil {
				return err
			}
			notices, err := readNotices(cmd.Context(), c, scope)
			if err != nil {
				return err
			}
			if len(notices) == 0 && cmd.Flag("output").Value.String() != "json" {
				printf(cmd, "There are no notices.\n")
				return nil
			}
			return show(cmd, notices, noticeRows(notices)...)
		}),
	}
	addScopeFlags(cmd)
	addOutputFlag(cmd)
	return cmd
}

// checkExists keeps a mistyped name from passing for a clean report.
func checkExists(ctx context.Context, c *client.Client, scope arm.ID) error {
	version := groupVersion
	if scope.Type() == model.ClusterType {
		version = clusterVersion
	}
	if _, err := c.Do(ctx, http.MethodGet, c.URL(scope, version), nil); client.IsNotFound(err) {
		return err
	}
	return nil
}

func readNotices(ctx context.Context, c *client.Client, scope arm.ID) ([]arm.Doc, error) {
	address := c.URL(c.Scope().Child("providers/Aksle.Directory/notices"), ownVersion)
	return c.List(ctx, address+"&"+url.Values{"scope": {string(scope)}}.Encode())
}

func noticeRows(notices []arm.Doc) [][]string {
	rows := [][]string{{"RESOURCE", "KIND", "SUBJECT", "COUNT", "MESSAGE"}}
	for _, n := range notices {
		rows = append(rows, []string{
			shortID(arm.ID(n.Text("resourceId"))), n.Text("kind"), n.Text("subject"), strconv.Itoa(n.Int("count")), n.Text("message"),
		})
	}
	return rows
}
