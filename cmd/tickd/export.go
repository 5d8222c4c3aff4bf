package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/tickd/tickd/internal/config"
	"github.com/tickd/tickd/internal/export"
	"github.com/tickd/tickd/internal/recording/decode"
	"github.com/tickd/tickd/internal/terminal"
)

type exportFlags struct {
	decodeFlags
	out, format, bookEvery string
	bookDepth              int
	overwrite              bool
}

func exportCommand() *cobra.Command {
	var flags exportFlags
	cmd := &cobra.Command{
		Use:   "export --out DIR [--format parquet|csv] CAPTURE...",
		Short: "Turn recorded traffic into Parquet or CSV tables",
		Long: `Decode captures as 'tickd decode' does, with the same flags, and write a table for
each kind of data: trades, quotes, books, candles and so on. The table status has
every change of state and every gap, which say when the rest can be trusted.

Prices and sizes are exact decimals, times are timestamps in UTC, and ids are
text. No table appears until all of them are whole.`,
		Example: `  tickd export --out tables captures/
  tickd export --out monday --from 2026-01-05 --to 2026-01-06 --candles 1m captures/
  tickd export --out tables --format csv --channels trades captures/binance
  tickd export --out aapl --venue iex --symbols AAPL --book-every 100ms deep.pcap.gz`,
		Args: needs("a capture: a .jsonl or .jsonl.gz file, or a folder of them"),
		RunE: action(flags.export),
	}
	cmd.Flags().StringVar(&flags.out, "out", "", "the folder, `DIR`, for the tables")
	cmd.Flags().StringVar(&flags.format, "format", string(export.Parquet), "the `FORMAT`: parquet or csv")
	cmd.Flags().StringVar(&flags.bookEvery, "book-every", "1s", "sample the books that have changed at this `INTERVAL`")
	cmd.Flags().IntVar(&flags.bookDepth, "book-depth", 10, "sample the best `N` levels")
	cmd.Flags().BoolVar(&flags.overwrite, "overwrite", false, "replace all of the folder's tables in this format")
	flags.addTo(cmd)
	return cmd
}

func (f *exportFlags) export(cmd *cobra.Command, paths []string) error {
	options, err := f.exportOptions()
	if err != nil {
		return misuse(err)
	}
	var files []export.File
	err = f.run(cmd, paths, true, func(decoding decode.Options) (err error) {
		options.Options = decoding
		files, err = export.Run(cmd.Context(), options)
		return err
	})
	if errors.Is(err, export.ErrExists) {
		return misuse(fmt.Errorf("%w; name another folder, or add --overwrite to delete them", err))
	} else if err != nil {
		return err
	}
	for _, file := range files {
		fmt.Fprintf(cmd.OutOrStdout(), "%s: %s %s\n", terminal.Harmless(file.Path), humanize.Comma(int64(file.Rows)), english.PluralWord(file.Rows, "row", ""))
	}
	return nil
}

func (f *exportFlags) exportOptions() (o export.Options, err error) {
	o = export.Options{Folder: f.out, Format: export.Format(strings.ToLower(strings.TrimSpace(f.format))), BookDepth: f.bookDepth, Overwrite: f.overwrite}
	o.BookEvery, err = config.ParseDuration(f.bookEvery)
	switch {
	case f.out == "":
		return o, errors.New("--out is missing; name a folder for the tables, as in --out tables")
	case strings.HasSuffix(f.out, "."+string(export.Parquet)) || strings.HasSuffix(f.out, "."+string(export.CSV)):
		return o, fmt.Errorf("--out is %.200q, but an export is several files; name a folder, and choose with --format", f.out)
	case o.Format != export.Parquet && o.Format != export.CSV:
		return o, fmt.Errorf("--format is %.60q; use parquet or csv", f.format)
	case err != nil || o.BookEvery <= 0 || o.BookEvery > 24*time.Hour:
		return o, fmt.Errorf("--book-every is %.60q; write a duration from 1ns to 1d, as in 100ms", f.bookEvery)
	case o.BookDepth < 1:
		return o, fmt.Errorf("--book-depth is %d; write 1 or more, or leave books out with --channels", o.BookDepth)
	}
	return o, nil
}
