package cli

import (
	"github.com/spf13/cobra"

	"github.com/aksle-dev/aksle/internal/nodes/machine"
	"github.com/aksle-dev/aksle/internal/nodes/real"
)

func doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use: "doctor", Short: "Check that this machine can run real nodes, and say how to mend what it lacks", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			requirements := machine.Requirements()
			for _, r := range requirements {
				if r.Lack == "" {
					printf(cmd, "ok  %-12s %s\n", r.Name, r.Found)
				}
			}
			if err := real.Lacks(requirements); err != nil {
				return err
			}
			printf(cmd, "This machine can run real nodes: aksle serve --nodes real\n")
			return nil
		},
	}
}
