package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/aksle-dev/aksle/internal/client"
	"github.com/aksle-dev/aksle/internal/server"
	"github.com/aksle-dev/aksle/internal/store"
)

func backupCommand() *cobra.Command {
	return &cobra.Command{
		Use: "backup FILE", Short: "Take a consistent copy of a running server (for Owners)", Args: cobra.ExactArgs(1),
		RunE: withClient(func(cmd *cobra.Command, c *client.Client, args []string) error {
			return progress(cmd, "Writing "+args[0], func() error { return backUp(cmd, c, args[0]) })
		}),
	}
}

// backUp replaces a file only with a backup that has arrived whole. A link stays a link, and a pipe or device is written to.
func backUp(cmd *cobra.Command, c *client.Client, path string) error {
	body, err := c.Download(cmd.Context(), c.Endpoint+server.BackupPath)
	if err != nil {
		return err
	}
	defer body.Close()
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		stream, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return errors.Join(copyBackup(stream, body), stream.Close())
	}
	if path, err = followLinks(path); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".aksle-backup-") // only its owner can read it
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err := errors.Join(copyBackup(file, body), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

func copyBackup(to io.Writer, from io.Reader) error {
	if _, err := store.VerifyBackup(io.TeeReader(from, to), nil); err != nil {
		return fmt.Errorf("the backup did not arrive whole: %w", err)
	}
	return nil
}

func restoreCommand() *cobra.Command {
	var config server.Config
	cmd := &cobra.Command{
		Use: "restore FILE --data-dir DIR", Short: "Restore a backup into an empty folder, or into external etcd", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if config.DataDir = dataDirFlag(cmd); config.DataDir == "" {
				return errors.New("name an empty folder with --data-dir")
			}
			return progress(cmd, "Restoring "+args[0], func() error { return server.Restore(cmd.Context(), config, args[0]) })
		},
	}
	addStoreFlags(cmd.Flags(), &config)
	return cmd
}
