package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tickd/tickd/internal/channel"
	"github.com/tickd/tickd/internal/config"
	"github.com/tickd/tickd/internal/naming"
	"github.com/tickd/tickd/internal/recording/decode"
	"github.com/tickd/tickd/internal/recording/native"
	"github.com/tickd/tickd/internal/terminal"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/catalog"
)

// decodeFlags describe the feed that the captures were taken from.
type decodeFlags struct {
	venue                      string
	symbols, channels, candles []string
	depth                      int
}

func decodeCommand() *cobra.Command {
	var flags decodeFlags
	cmd := &cobra.Command{
		Use:   "decode [--venue VENUE --symbols A,B] CAPTURE...",
		Short: "Turn recorded traffic into tickd's objects",
		Long: `Run captures through the daemon's own pipeline at full speed, and print what a
subscriber would have received, one JSON object a line. The same captures give
the same output every time. Several are merged by recorded time.

tickd's own recordings need no flags; --symbols and --channels select from them.
Any other capture needs --venue and --symbols. It is a file of JSON Lines,
plain, gzipped or in zstd, or a folder of such files:

  {"time":"2026-01-05T14:30:00.125Z","data":"<a message from the venue>"}

Direct feeds are read from their own files: DBN for databento, pcap or pcapng for
iex and itch, and ITCH files. Without --symbols, those give every symbol.

What was rejected is summed up on standard error. So is what was passed over, if
no data comes out.`,
		Example: `  tickd decode captures/
  tickd decode captures/binance --symbols BTC-USDT --channels trades | jq .price
  tickd decode captures/binance --channels candles-1m
  tickd decode --venue binance --symbols BTC-USDT monday.jsonl.gz
  tickd decode --venue iex --symbols AAPL deep.pcap.gz > aapl.jsonl`,
		Args: needs("a capture: a .jsonl or .jsonl.gz file, or a folder of them"),
		RunE: action(func(cmd *cobra.Command, paths []string) error {
			options, err := flags.options()
			if err != nil {
				return misuse(err)
			}
			options.Paths = paths
			progress := terminal.NewProgress(io.Discard)
			if terminal.Is(cmd.ErrOrStderr()) && !terminal.Is(cmd.OutOrStdout()) { // or the objects would run through it
				progress = terminal.NewProgress(cmd.ErrOrStderr())
				options.Progress = progress.Set
			}
			defer progress.Clear()
			options.Warn = func(warning string) {
				progress.Clear()
				report(cmd.ErrOrStderr(), "warning: "+warning)
			}
			return flags.explain(decode.Run(cmd.Context(), cmd.OutOrStdout(), options))
		}),
	}
	cmd.Flags().StringVar(&flags.venue, "venue", "", "the `VENUE` that was recorded: "+strings.Join(catalog.Names(), ", "))
	cmd.Flags().StringSliceVar(&flags.symbols, "symbols", nil, "the `SYMBOLS` to decode, as in BTC-USDT,ETH-USDT")
	cmd.Flags().StringSliceVar(&flags.channels, "channels", nil, "`CHANNELS` among "+strings.Join(channel.Names(), ", ")+" (default trades, quotes and book, as far as the venue has them)")
	cmd.Flags().StringSliceVar(&flags.candles, "candles", nil, "make candles of these `INTERVALS`, as in 1m,1h (default those that the recorded feed had)")
	cmd.Flags().IntVar(&flags.depth, "depth", 0, "the book's depth, `N`, as it was recorded (default the venue's)")
	return cmd
}

func (f decodeFlags) options() (o decode.Options, err error) {
	symbols, channels := withoutBlanks(f.symbols), withoutBlanks(f.channels)
	// With no venue, the flags only select among recorded streams, which may be of any venue.
	v := &venue.Venue{Name: "tickd", Canonical: naming.Ticker, Spell: venue.Unchanged, Wildcard: true}
	for _, c := range channel.Table {
		v.Channels = append(v.Channels, c.Name)
	}
	var symbolsErr, channelsErr, candlesErr, depthErr error
	if f.venue != "" {
		if v, err = config.Venue(f.venue); err != nil {
			return o, err
		}
		o.Venue = v
		o.Depth, depthErr = config.Depth(v, f.depth)
	}
	o.Symbols, symbolsErr = config.Symbols(v, symbols)
	intervals, channels := splitCandles(channels)
	o.Channels, channelsErr = config.Channels(v, channels)
	o.Candles, candlesErr = config.Candles(slices.Concat(withoutBlanks(f.candles), intervals))
	if len(intervals)+len(channels) > 0 {
		o.Channels = channel.WithCandles(o.Channels, o.Candles)
	}
	return o, errors.Join(symbolsErr, channelsErr, candlesErr, depthErr)
}

// splitCandles takes the intervals out of channels such as candles-1m.
func splitCandles(channels []string) (intervals, others []string) {
	for _, name := range channels {
		if interval, found := strings.CutPrefix(strings.ToLower(strings.TrimSpace(name)), "candles-"); found {
			intervals = append(intervals, interval)
		} else {
			others = append(others, name)
		}
	}
	return intervals, others
}

// explain names the flag that a capture needs, if that is what err is about.
func (f decodeFlags) explain(err error) error {
	switch wrong, isWrong := errors.AsType[*native.MismatchError](err); {
	case isWrong:
		return misuse(fmt.Errorf("%w; use --venue %s", err, wrong.File.Venue.Name))
	case !errors.Is(err, decode.ErrUndescribed):
		return err
	case f.venue == "":
		return misuse(fmt.Errorf("%w, and --venue is missing; use one of %s", err, strings.Join(catalog.Names(), ", ")))
	}
	return misuse(fmt.Errorf("%w, and --symbols is missing; name them, as in --symbols BTC-USDT,ETH-USDT", err))
}

// withoutBlanks forgives a stray comma in a list.
func withoutBlanks(list []string) []string {
	return slices.DeleteFunc(slices.Clone(list), func(item string) bool { return strings.TrimSpace(item) == "" })
}
