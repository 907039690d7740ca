package cli

import (
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/client"
)

func activityCommand() *cobra.Command {
	var limit int
	cmd := &cobra.Command{
		Use: "activity", Short: "Show who changed what, when, and how it ended, newest first", Args: cobra.NoArgs,
		RunE: withClient(func(cmd *cobra.Command, c *client.Client, _ []string) error {
			query := url.Values{"scope": {string(scopeOf(cmd, c))}, "$top": {strconv.Itoa(limit)}}
			entries := []arm.Doc{}
			for next := c.URL(c.Scope().Child("providers/Aksle.Directory/activity"), ownVersion) +
				"&" + query.Encode(); next != "" && len(entries) < limit; {
				page, err := c.Do(cmd.Context(), http.MethodGet, next, nil)
				if err != nil {
					return err
				}
				entries, next = append(entries, page.Body.Objects("value")...), page.Body.Text("nextLink")
			}
			entries = entries[:max(min(len(entries), limit), 0)]
			rows := [][]string{{"TIME", "CALLER", "ACTION", "RESOURCE", "STATUS"}}
			for _, e := range entries {
				started, _ := time.Parse(time.RFC3339, e.Text("startTime")) // the server wrote it
				_, action, _ := strings.Cut(e.Text("action"), "/")
				rows = append(rows, []string{
					started.Local().Format(time.DateTime), e.Text("caller"), action, shortID(arm.ID(e.Text("resourceId"))),
					strings.TrimSpace(e.Text("status") + " " + e.Text("error.code")),
				})
			}
			return show(cmd, entries, rows...)
		}),
	}
	addScopeFlags(cmd)
	addOutputFlag(cmd)
	cmd.Flags().IntVar(&limit, "limit", 50, "the most entries to show")
	return cmd
}
