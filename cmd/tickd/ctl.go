package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/tickd/tickd/internal/admin"
	"github.com/tickd/tickd/internal/terminal"
)

const adminTokenVariable = "TICKD_ADMIN_TOKEN"

func ctlCommand() *cobra.Command {
	return withAdminFlag(&cobra.Command{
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

func withAdminFlag(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().String("admin", "http://127.0.0.1:8081", "the admin listener's `URL`, or host:port")
	cmd.Flags().String("token", "", "the admin `TOKEN` (default $"+adminTokenVariable+", which other users cannot see)")
	return cmd
}

func adminClient(cmd *cobra.Command) (admin.Client, error) {
	u, err := httpURL("admin", cmd.Flag("admin").Value.String())
	token := strings.TrimSpace(cmp.Or(cmd.Flag("token").Value.String(), os.Getenv(adminTokenVariable)))
	if strings.ContainsFunc(token, unicode.IsControl) {
		err = misuse(errors.New("the token holds a line break or another control character"))
	}
	return admin.Client{URL: u, Token: token}, err
}
