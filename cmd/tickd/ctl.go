package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tickd/tickd/internal/admin"
	"github.com/tickd/tickd/internal/terminal"
)

func ctlCommand() *cobra.Command {
	return withAdminFlags(&cobra.Command{
		Use:   "ctl stop|start|crash PATH",
		Short: "Stop, start or crash a part of the daemon",
		Long: `Act on a child of the supervision tree, which 'tickd status' shows.

  stop    stops it, and leaves it stopped
  start   starts one that was stopped
  crash   makes it fail, as a drill. Its supervisor restarts it, and counts that
          against the restart budget: too many in a row, and the daemon exits`,
		Example: `  tickd ctl stop feeds/binance
  tickd ctl start feeds/binance
  tickd ctl crash pipeline/validator`,
		Args: needs("an action and a path, as in: tickd ctl stop feeds/binance"),
		RunE: action(ctl),
	})
}

func ctl(cmd *cobra.Command, args []string) error {
	verb := admin.Action(strings.ToLower(args[0]))
	switch {
	case !slices.Contains(admin.Actions(), verb):
		return misuse(fmt.Errorf("unknown action %q; use stop, start or crash", args[0]))
	case len(args) != 2:
		return misuse(fmt.Errorf("name one path, as in: tickd ctl %s feeds/binance", verb))
	}
	client, err := adminClient(cmd)
	if err != nil {
		return err
	}
	outcome, err := client.Control(cmd.Context(), verb, args[1])
	if err != nil {
		return err
	}
	line := fmt.Sprintf("%s is %s (starts: %d)", outcome.Path, outcome.State, outcome.Starts)
	_, err = fmt.Fprintln(cmd.OutOrStdout(), terminal.Harmless(line))
	return err
}
