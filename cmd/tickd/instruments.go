package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/tickd/tickd/feed"
	"github.com/tickd/tickd/internal/instrument"
	"github.com/tickd/tickd/internal/terminal"
	"github.com/tickd/tickd/internal/transport/budget"
	"github.com/tickd/tickd/market"
)

func instrumentsCommand() *cobra.Command {
	var asJSON bool
	cmd := withConfigFlag(&cobra.Command{
		Use:   "instruments FEED-OR-VENUE",
		Short: "List a venue's symbols, with their tick, lot and contract sizes",
		Long: `Ask a venue what it lists. The name is that of a feed in the config, whose addresses and
credentials are then used, or else that of a venue. No daemon is needed.`,
		Example: `  tickd instruments okx | grep SWAP
  tickd instruments --json binance | jq -r '.[] | select(.trading) | .symbol'`,
	})
	cmd.Args = func(_ *cobra.Command, args []string) error {
		if len(args) != 1 {
			return errors.New("name one feed or venue, as in tickd instruments okx")
		}
		return nil
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one array, as /v1/instruments does")
	cmd.RunE = action(func(cmd *cobra.Command, args []string) error {
		settings, _, err := loadConfig(cmd)
		if err != nil {
			return err
		}
		chosen, err := settings.FeedToList(args[0])
		if err != nil {
			return misuse(err)
		}
		list, err := feed.New(chosen.Options, nil, budget.NewHosts(), nil, zerolog.Nop()).FetchList(cmd.Context())
		if err != nil {
			return fmt.Errorf("cannot get the instruments of %s: %w", chosen.Name, err)
		}
		if !asJSON {
			return printInstruments(cmd.OutOrStdout(), list)
		}
		entries := make([]instrument.Entry, len(list.All))
		for i := range entries {
			entries[i] = instrument.Entry{Feed: chosen.Name, Instrument: list.All[i]}
		}
		return json.NewEncoder(cmd.OutOrStdout()).Encode(entries)
	})
	return cmd
}

func printInstruments(w io.Writer, list *instrument.List) error {
	figure := func(d market.Decimal) string {
		if d.IsZero() {
			return ""
		}
		return d.String()
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "SYMBOL\tKIND\tBASE\tQUOTE\tTICK\tLOT\tSIZES IN\tCONTRACT\tTRADING")
	for i := range list.All {
		in, trading := &list.All[i], "no"
		if in.Trading {
			trading = "yes"
		}
		contract := strings.TrimSpace(figure(in.ContractSize) + " " + in.ContractUnit)
		cells := []string{in.Symbol, string(in.Kind), in.Base, in.Quote, figure(in.TickSize), figure(in.LotSize), string(in.SizeUnit), contract, trading}
		for j, cell := range cells {
			cells[j] = cmp.Or(terminal.Harmless(cell), "-")
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return table.Flush()
}
