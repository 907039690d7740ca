package cli

import (
	"context"
	"fmt"
	"sync"

	"github.com/spf13/cobra"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/client"
	"github.com/aksle-dev/aksle/internal/providers/resources"
)

// runReport is the report on a whole run. Its command often destroys what it has made, and the notices go with that.
type runReport struct {
	strict bool

	mu        sync.Mutex
	forgotten []arm.Doc
}

func (r *runReport) keep(finding resources.Finding) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.forgotten = append(r.forgotten, arm.Value(finding).(arm.Doc))
}

func (r *runReport) conclude(ctx context.Context, cmd *cobra.Command, dataDir string) error {
	connection, err := client.FromDataDir(dataDir) // the command may have reset the secret
	if err != nil {
		return err
	}
	c, err := client.New(connection)
	if err != nil {
		return err
	}
	notices, err := readNotices(ctx, c, c.Scope())
	if err != nil && r.strict {
		return fmt.Errorf("--strict: read the report: %w", err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return summarise(cmd, append(notices, r.forgotten...), r.strict)
}

// summarise ends a run with a few lines of the report. With strict, any notice fails a run that has otherwise passed.
func summarise(cmd *cobra.Command, notices []arm.Doc, strict bool) error {
	const few = 5
	if len(notices) == 0 {
		return nil
	}
	shown := notices
	if !strict {
		shown = notices[:min(len(notices), few)]
	}
	notef(cmd, "aksle: not checked in this run:\n")
	for _, row := range noticeRows(shown)[1:] {
		notef(cmd, "  %s\n", asText(fmt.Sprintf("%s: %s: %s", row[0], row[2], row[4])))
	}
	if more := len(notices) - len(shown); more > 0 {
		notef(cmd, "  and %d more; --strict lists them all\n", more)
	}
	if strict {
		return fmt.Errorf("--strict: the run has %d notices", len(notices))
	}
	return nil
}
