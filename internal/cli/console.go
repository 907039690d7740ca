package cli

import (
	"cmp"
	"fmt"
	"html"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/aksle-dev/aksle/internal/client"
	"github.com/aksle-dev/aksle/internal/console"
	"github.com/aksle-dev/aksle/internal/pki"
)

func consoleCommand() *cobra.Command {
	var noBrowser bool
	cmd := &cobra.Command{
		Use: "console", Short: "Open the web console, through a link that works once", Args: cobra.NoArgs,
		RunE: withClient(func(cmd *cobra.Command, c *client.Client, _ []string) error {
			link, err := consoleLink(cmd, c)
			if err != nil {
				return err
			}
			notef(cmd, "This link signs you in once, within five minutes:\n")
			printf(cmd, "%s\n", link)
			if noBrowser {
				return nil
			}
			if err := openBrowser(link); err != nil {
				notef(cmd, "Open it yourself, since no browser could be started: %v\n", err)
			} else if c.CA != "" {
				notef(cmd, "Opening it in your browser, which warns about the certificate unless it trusts %s\n", c.CA)
			}
			return nil
		}),
	}
	cmd.Flags().BoolVar(&noBrowser, "no-browser", false, "only print the link")
	return cmd
}

func consoleLink(cmd *cobra.Command, c *client.Client) (string, error) {
	response, err := c.For(console.Audience).Do(cmd.Context(), http.MethodPost, c.Endpoint+console.LinkPath, nil)
	if err != nil {
		return "", err
	}
	return c.Endpoint + response.Body.Text("path"), nil
}

// openBrowser hands the link over in a private file, since every user can read a process's arguments.
// The file stays, because nothing says when the browser has read it; its link is soon worthless.
func openBrowser(link string) error {
	cache, err := os.UserCacheDir()
	if err != nil {
		return err
	}
	page := filepath.Join(cache, "aksle", "console.html")
	if err := os.MkdirAll(filepath.Dir(page), 0o700); err != nil {
		return err
	}
	const redirect = `<!doctype html><title>Aksle</title><meta http-equiv="refresh" content="0; url=%s"><a href="%[1]s">Open the console</a>`
	if err := pki.WriteFile(page, fmt.Appendf(nil, redirect, html.EscapeString(link))); err != nil {
		return err
	}
	opener := "xdg-open"
	if runtime.GOOS == "darwin" {
		opener = "open"
	}
	// Not waited for: it may be the browser itself.
	return exec.Command(cmp.Or(os.Getenv("BROWSER"), opener), page).Start()
}
