package cli

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/client"
)

// ownVersion is the api-version of Aksle's own types.
const ownVersion = "2026-01-01"

func principalsID(c *client.Client) arm.ID {
	return c.Scope().Child("providers", "Aksle.Directory", "principals")
}

func principalCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "principal", Short: "Manage further clients, which can do nothing until given a role"}
	addOutputFlag(cmd)
	var groups []string
	create := &cobra.Command{
		Use: "create NAME", Short: "Make a client, and print its secret once", Args: oneName,
		RunE: withClient(func(cmd *cobra.Command, c *client.Client, args []string) error {
			return createPrincipal(cmd, c, args[0], groups)
		}),
	}
	create.Flags().StringSliceVar(&groups, "group", nil,
		"the object id, a GUID of your choice, of a group that it belongs to; may be repeated")
	cmd.AddCommand(create,
		&cobra.Command{Use: "list", Short: "List the clients", Args: cobra.NoArgs, RunE: withClient(listPrincipals)},
		&cobra.Command{
			Use: "delete NAME", Short: "Delete a client; its tokens stop working at once", Args: oneName,
			RunE: withClient(func(cmd *cobra.Command, c *client.Client, args []string) error {
				return deleteExisting(cmd, c, principalsID(c).Child(args[0]), ownVersion)
			}),
		})
	return cmd
}

// oneName accepts a single argument that stays one segment of a path.
func oneName(cmd *cobra.Command, args []string) error {
	if err := cobra.ExactArgs(1)(cmd, args); err != nil {
		return fmt.Errorf("%w; usage: %s", err, cmd.UseLine())
	}
	return checkName(args[0])
}

func checkName(name string) error {
	if name == "" || !arm.ValidName(name) {
		return fmt.Errorf("%q is not a valid name", name)
	}
	return nil
}

// deleteExisting, unlike the API, does not let a mistyped name pass for success.
func deleteExisting(cmd *cobra.Command, c *client.Client, id arm.ID, apiVersion string) error {
	response, err := c.Change(cmd.Context(), http.MethodDelete, c.URL(id, apiVersion), nil)
	if err == nil && response.Status == http.StatusNoContent {
		return arm.NotFound(id)
	}
	return err
}

// createNew refuses to replace what exists.
func createNew(cmd *cobra.Command, c *client.Client, id arm.ID, apiVersion string, body arm.Doc) (*client.Response, error) {
	response, err := c.Change(cmd.Context(), http.MethodPut, c.URL(id, apiVersion), body, "If-None-Match: *")
	if failure := arm.AsError(err); failure != nil && failure.Status == http.StatusPreconditionFailed {
		err = fmt.Errorf("%q already exists", id.Name())
	}
	return response, err
}

func describePrincipal(principal arm.Doc) arm.Doc {
	p := principal.Object("properties")
	return arm.Doc{
		"name": principal.Text("name"), "clientId": p.Text("clientId"), "objectId": p.Text("principalId"), "tenantId": p.Text("tenantId"),
		"groups": arm.Value(append([]string{}, p.Texts("groups")...)),
	}
}

func createPrincipal(cmd *cobra.Command, c *client.Client, name string, groups []string) error {
	id := principalsID(c).Child(name)
	created, err := createNew(cmd, c, id, ownVersion, arm.Doc{"properties": arm.Doc{"groups": groups}})
	if err != nil {
		return err
	}
	reset, err := c.Do(cmd.Context(), http.MethodPost, c.URL(id.Child("resetSecret"), ownVersion), nil)
	if err != nil {
		return err
	}
	p := describePrincipal(created.Body)
	p["clientSecret"] = reset.Body.Text("secret")
	return show(cmd, p, []string{"Name", name}, []string{"Client id", p.Text("clientId")},
		[]string{"Client secret", p.Text("clientSecret")},
		[]string{"Object id", p.Text("objectId")}, []string{"Tenant id", p.Text("tenantId")})
}

func listPrincipals(cmd *cobra.Command, c *client.Client, _ []string) error {
	principals, err := c.List(cmd.Context(), c.URL(principalsID(c), ownVersion))
	if err != nil {
		return err
	}
	rows := [][]string{{"NAME", "CLIENT ID", "OBJECT ID", "GROUPS"}}
	for i := range principals {
		p := describePrincipal(principals[i])
		principals[i], rows = p, append(rows, []string{
			p.Text("name"), p.Text("clientId"), p.Text("objectId"), strings.Join(p.Texts("groups"), ","),
		})
	}
	return show(cmd, principals, rows...)
}
