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

// backUp replaces the file only with a backup that has arrived whole.
func backUp(cmd *cobra.Command, c *client.Client, path string) error {
	body, err := c.Download(cmd.Context(), c.Endpoint+server.BackupPath)
	if err != nil {
		return err
	}
	defer body.Close()
	file, err := os.CreateTemp(filepath.Dir(path), ".aksle-backup-") // only its owner can read it
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if _, err = store.VerifyBackup(io.TeeReader(body, file), nil); err != nil {
		err = fmt.Errorf("the backup did not arrive whole: %w", err)
	}
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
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
