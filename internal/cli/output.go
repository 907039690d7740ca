package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

func printf(cmd *cobra.Command, format string, args ...any) {
	_, _ = fmt.Fprintf(cmd.OutOrStdout(), format, args...)
}

// notef tells a person something, and leaves standard output to scripts.
func notef(cmd *cobra.Command, format string, args ...any) {
	_, _ = fmt.Fprintf(cmd.ErrOrStderr(), format, args...)
}

func printJSON(cmd *cobra.Command, value any) error {
	encoder := json.NewEncoder(cmd.OutOrStdout())
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// choice is a flag that takes one of a few words.
type choice struct {
	value   string
	allowed []string
}

func (c *choice) String() string { return c.value }
func (c *choice) Type() string   { return strings.Join(c.allowed, "|") }

func (c *choice) Set(text string) error {
	for _, word := range c.allowed {
		if strings.EqualFold(word, text) {
			c.value = word
			return nil
		}
	}
	return fmt.Errorf("it must be one of %s", strings.Join(c.allowed, ", "))
}

func addOutputFlag(cmd *cobra.Command) {
	cmd.PersistentFlags().VarP(&choice{"table", []string{"table", "json"}}, "output", "o", "a table for people, or JSON for scripts")
}

// show prints value as JSON or, by default, the rows as a table.
func show(cmd *cobra.Command, value any, rows ...[]string) error {
	if cmd.Flag("output").Value.String() == "json" {
		return printJSON(cmd, value)
	}
	return printTable(cmd, rows)
}

// asText keeps other people's text from steering the terminal.
func asText(text string) string {
	if strings.ContainsFunc(text, unicode.IsControl) {
		return strconv.Quote(text)
	}
	return text
}

func printTable(cmd *cobra.Command, rows [][]string) error {
	table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 3, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = asText(cell)
		}
		_, _ = fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	return table.Flush()
}

// progress says what is being done and, on a terminal, for how long so far.
func progress(cmd *cobra.Command, what string, work func() error) error {
	started, done := time.Now(), make(chan error, 1)
	go func() { done <- work() }()
	notef(cmd, "%s... ", what)
	for {
		select {
		case err := <-done:
			outcome := "done"
			if err != nil {
				outcome = "failed"
			}
			notef(cmd, "%s in %.1f s\n", outcome, time.Since(started).Seconds())
			return err
		case <-time.After(time.Second):
			if term.IsTerminal(int(os.Stderr.Fd())) {
				elapsed := fmt.Sprintf("%.0f s", time.Since(started).Seconds())
				notef(cmd, "%s%s", elapsed, strings.Repeat("\b", len(elapsed)))
			}
		}
	}
}
