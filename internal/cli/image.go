package cli

import (
	"fmt"
	"net/http"
	"os"

	"github.com/spf13/cobra"

	"github.com/aksle-dev/aksle/internal/client"
	"github.com/aksle-dev/aksle/internal/server"
)

func imageCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "image", Short: "Give images to real nodes"}
	cmd.AddCommand(&cobra.Command{
		Use: "load FILE", Short: "Make a Docker or OCI archive available on every node, present and future", Args: cobra.ExactArgs(1),
		Example: "  aksle image load app.tar\n  docker save app:1 | aksle image load -",
		RunE:    withClient(loadImage),
	})
	return cmd
}

func loadImage(cmd *cobra.Command, c *client.Client, args []string) error {
	archive := cmd.InOrStdin()
	if args[0] != "-" {
		file, err := os.Open(args[0])
		if err != nil {
			return err
		}
		defer file.Close()
		archive = file
	}
	request, err := http.NewRequestWithContext(cmd.Context(), http.MethodPost, c.Endpoint+server.ImagesPath, archive)
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/x-tar")
	response, err := c.SendRequest(request)
	if err != nil {
		return fmt.Errorf("load %s: %w", args[0], err)
	}
	for _, name := range response.Body.Texts("images") {
		printf(cmd, "%s\n", name)
	}
	return nil
}
