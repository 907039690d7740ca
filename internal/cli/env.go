package cli

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/aksle-dev/aksle/internal/client"
)

// Each shell's assignment, with the value quoted so that it stays text.
var shells = map[string]func(name, value string) string{
	"sh": func(name, value string) string { return "export " + name + "=" + quoteForSh(value) },
	"fish": func(name, value string) string {
		return "set -gx " + name + " '" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(value) + "';"
	},
	"powershell": func(name, value string) string {
		// PowerShell takes typographic quotes for plain ones.
		return "$env:" + name + " = '" + strings.NewReplacer("'", "''", "‘", "‘‘", "’", "’’", "‚", "‚‚", "‛", "‛‛").Replace(value) + "'"
	},
}

func quoteForSh(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

var plainWord = regexp.MustCompile(`^[-\w./]+$`)

func quoteIfNeeded(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return quoteForSh(text)
}

func envCommand() *cobra.Command {
	format := &choice{"sh", []string{"sh", "fish", "powershell", "json"}}
	cmd := &cobra.Command{
		Use: "env", Short: "Print the variables that point Terraform, az and the SDKs at the server", Args: cobra.NoArgs,
		Example: "  eval \"$(aksle env)\"\n  aksle env --format fish | source\n  aksle env --format powershell | Invoke-Expression",
		RunE: func(cmd *cobra.Command, _ []string) error {
			connection, err := client.FromDataDir(cmp.Or(dataDirFlag(cmd), client.DefaultDataDir()))
			if err != nil {
				return err
			}
			variables := connection.Environment()
			if format.value == "json" {
				return printJSON(cmd, variables)
			}
			for _, name := range slices.Sorted(maps.Keys(variables)) {
				printf(cmd, "%s\n", shells[format.value](name, variables[name]))
			}
			return nil
		},
	}
	cmd.Flags().Var(format, "format", "the shell to print for")
	return cmd
}
