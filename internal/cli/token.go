package cli

import (
	"cmp"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/client"
)

func tokenCommand() *cobra.Command {
	var audience string
	cmd := &cobra.Command{
		Use: "token", Short: "Print a token for the API or, as a kubeconfig's exec plugin, for a cluster", Args: cobra.NoArgs,
		Example: `  curl -H "Authorization: Bearer $(aksle token)" "$AKSLE_ENDPOINT/subscriptions?api-version=2022-12-01"`,
		RunE: withClient(func(cmd *cobra.Command, c *client.Client, _ []string) error {
			token, err := c.Token(cmp.Or(audience, c.Endpoint))
			if err != nil {
				return err
			}
			if audience == "" {
				printf(cmd, "%s\n", token.AccessToken)
				return nil
			}
			// kubectl says which version of the protocol it expects.
			asked, _ := arm.ParseDoc([]byte(os.Getenv("KUBERNETES_EXEC_INFO")))
			return printJSON(cmd, arm.Doc{
				"kind": "ExecCredential", "apiVersion": cmp.Or(asked.Text("apiVersion"), "client.authentication.k8s.io/v1beta1"),
				"status": arm.Doc{"token": token.AccessToken, "expirationTimestamp": token.Expiry.Add(-time.Minute).UTC().Format(time.RFC3339)},
			})
		}),
	}
	cmd.Flags().StringVar(&audience, "server-id", "", "the cluster's audience; with it, the token is printed as an ExecCredential")
	return cmd
}
