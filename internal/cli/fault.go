package cli

import (
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/client"
	"github.com/aksle-dev/aksle/internal/providers/faults"
)

func faultsID(c *client.Client) arm.ID { return c.Scope().Child("providers", faults.Type) }

func faultCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "fault", Short: "Inject failures, which Azure cannot (for Owners)"}
	addOutputFlag(cmd)
	add := &cobra.Command{
		Use: "add throttle|fail|slow|evict-spot|zone-down", Short: "Add a fault",
		Args:      cobra.MatchAll(cobra.ExactArgs(1), cobra.OnlyValidArgs),
		ValidArgs: []string{faults.Throttle, faults.Fail, faults.Slow, faults.EvictSpot, faults.ZoneDown},
		Example: `  aksle fault add throttle --count 3 --duration 2s
  aksle fault add fail --code QuotaExceeded --action agentPools/write
  aksle fault add slow --duration 30s --cluster demo
  aksle fault add evict-spot --cluster demo
  aksle fault add zone-down --cluster demo --zone 2`,
		RunE: withClient(addFault),
	}
	addScopeFlags(add)
	flags := add.Flags()
	flags.String("action", "", "only requests whose permission holds this text, such as managedClusters/write")
	flags.Int("count", 0, "how many requests it strikes (default: 1 for fail, else all until cleared)")
	flags.String("duration", "", "throttle: the Retry-After (default 1s); slow: the time added")
	flags.String("code", "", "fail: the error code, such as ZonalAllocationFailed")
	flags.String("message", "", "fail: the error's message")
	flags.String("node", "", "evict-spot: the node (default: any Spot node)")
	flags.String("zone", "", "zone-down: the zone's number")
	cmd.AddCommand(add,
		&cobra.Command{Use: "list", Short: "List the faults", Args: cobra.NoArgs, RunE: withClient(listFaults)},
		&cobra.Command{
			Use: "clear [NAME]", Short: "Clear one fault, or all; nodes that are down come back", Args: cobra.MaximumNArgs(1),
			RunE: withClient(clearFaults),
		})
	return cmd
}

func addScopeFlags(cmd *cobra.Command) {
	addGroupFlag(cmd)
	cmd.Flags().String("cluster", "", "only this cluster")
}

// scopeOf is the cluster that the flags name, or else their group, or else the subscription.
func scopeOf(cmd *cobra.Command, c *client.Client) arm.ID {
	group := cmd.Flag("resource-group")
	if cluster := cmd.Flag("cluster").Value.String(); cluster != "" {
		return clusterID(c, group.Value.String(), cluster)
	}
	if group.Changed {
		return arm.GroupID(c.Subscription, group.Value.String())
	}
	return c.Scope()
}

func addFault(cmd *cobra.Command, c *client.Client, args []string) error {
	if (args[0] == faults.EvictSpot || args[0] == faults.ZoneDown) && !cmd.Flag("cluster").Changed {
		return fmt.Errorf("%s needs --cluster", args[0])
	}
	p := arm.Doc{"kind": args[0], "scope": scopeOf(cmd, c)}
	for _, name := range []string{"action", "duration", "code", "message", "node", "zone"} {
		if cmd.Flag(name).Changed {
			p[name] = cmd.Flag(name).Value.String()
		}
	}
	if cmd.Flag("count").Changed {
		p["count"], _ = cmd.Flags().GetInt("count") // it was declared as one
	}
	created, err := createNew(cmd, c, faultsID(c).Child(args[0]+"-"+strings.ToLower(rand.Text()[:6])), ownVersion,
		arm.Doc{"properties": p})
	if err != nil {
		return err
	}
	return show(cmd, created.Body, faultRows(created.Body)...)
}

func faultRows(all ...arm.Doc) [][]string {
	rows := [][]string{{"NAME", "SCOPE", "SETTINGS"}}
	for _, fault := range all {
		p := fault.Object("properties").Clone()
		scope := shortID(arm.ID(p.Text("scope")))
		p.Delete("kind", "scope", "provisioningState")
		var settings []string
		for _, name := range slices.Sorted(maps.Keys(p)) {
			settings = append(settings, fmt.Sprintf("%s=%v", name, p[name]))
		}
		rows = append(rows, []string{fault.Text("name"), scope, strings.Join(settings, " ")})
	}
	return rows
}

// shortID keeps the names of an id, such as group/cluster/pool.
func shortID(id arm.ID) string {
	if id.Type() == "" {
		return "(all)"
	}
	return strings.TrimPrefix(shortID(id.Parent())+"/"+id.Name(), "(all)/")
}

func listFaults(cmd *cobra.Command, c *client.Client, _ []string) error {
	all, err := c.List(cmd.Context(), c.URL(faultsID(c), ownVersion))
	if err != nil {
		return err
	}
	return show(cmd, all, faultRows(all...)...)
}

func clearFaults(cmd *cobra.Command, c *client.Client, args []string) error {
	if len(args) == 1 {
		if err := checkName(args[0]); err != nil {
			return err
		}
		return deleteExisting(cmd, c, faultsID(c).Child(args[0]), ownVersion)
	}
	all, err := c.List(cmd.Context(), c.URL(faultsID(c), ownVersion))
	for _, fault := range all {
		_, failed := c.Change(cmd.Context(), http.MethodDelete, c.URL(arm.ID(fault.Text("id")), ownVersion), nil)
		err = errors.Join(err, failed)
	}
	return err
}
