package main

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tickd/tickd/internal/channel"
	"github.com/tickd/tickd/internal/config"
	"github.com/tickd/tickd/internal/naming"
	"github.com/tickd/tickd/internal/recording"
	"github.com/tickd/tickd/internal/recording/decode"
	"github.com/tickd/tickd/internal/recording/native"
	"github.com/tickd/tickd/internal/terminal"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/catalog"
)

var timeOfDay = regexp.MustCompile(`^\d?\d:\d\d[\d:.Z+-]*$`)

// decodeFlags describe the feed that the captures were taken from, and select from them.
type decodeFlags struct {
	venue                      string
	symbols, channels, candles []string
	depth                      int
	from, to                   string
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

With --from, the output opens with each stream's value and status as they stood.

What was rejected is summed up on standard error. So is what was passed over, if
no data comes out.`,
		Example: `  tickd decode captures/
  tickd decode captures/binance --symbols BTC-USDT --channels trades | jq .price
  tickd decode captures/binance --channels candles-1m
  tickd decode captures/ --from "2026-01-05 14:30" --to "2026-01-05 15:00"
  tickd decode --venue binance --symbols BTC-USDT monday.jsonl.gz
  tickd decode --venue iex --symbols AAPL deep.pcap.gz > aapl.jsonl`,
		Args: needs("a capture: a .jsonl or .jsonl.gz file, or a folder of them"),
		RunE: action(func(cmd *cobra.Command, paths []string) error {
			// On a terminal, the objects would run through a progress bar.
			return flags.run(cmd, paths, !terminal.Is(cmd.OutOrStdout()), func(options decode.Options) error {
				return decode.Run(cmd.Context(), cmd.OutOrStdout(), options)
			})
		}),
	}
	flags.addTo(cmd)
	return cmd
}

// run calls do with the options that the flags give, and shows its warnings.
func (f *decodeFlags) run(cmd *cobra.Command, paths []string, showProgress bool, do func(decode.Options) error) error {
	options, err := f.options()
	if err != nil {
		return misuse(err)
	}
	// A time of day that was typed without quotes would be taken for a file, and its date for midnight.
	if i := slices.IndexFunc(paths, timeOfDay.MatchString); i >= 0 && f.from+f.to != "" {
		return misuse(fmt.Errorf(`%s is no capture; put a date and its time in quotes, as in --from "2026-01-05 14:30"`, paths[i]))
	}
	options.Paths = paths
	progress := terminal.NewProgress(io.Discard)
	if showProgress && terminal.Is(cmd.ErrOrStderr()) {
		progress = terminal.NewProgress(cmd.ErrOrStderr())
		options.Progress = progress.Set
	}
	defer progress.Clear()
	options.Warn = func(warning string) {
		progress.Clear()
		report(cmd.ErrOrStderr(), "warning: "+warning)
	}
	return f.explain(do(options))
}

func (f *decodeFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.venue, "venue", "", "the `VENUE` that was recorded: "+strings.Join(catalog.Names(), ", "))
	cmd.Flags().StringSliceVar(&f.symbols, "symbols", nil, "the `SYMBOLS` to decode, as in BTC-USDT,ETH-USDT")
	cmd.Flags().StringSliceVar(&f.channels, "channels", nil, "`CHANNELS` among "+strings.Join(channel.Names(), ", ")+" (default trades, quotes and book, as far as the venue has them)")
	cmd.Flags().StringSliceVar(&f.candles, "candles", nil, "make candles of these `INTERVALS`, as in 1m,1h (default those that the recorded feed had)")
	cmd.Flags().IntVar(&f.depth, "depth", 0, "the book's depth, `N`, as it was recorded (default the venue's)")
	cmd.Flags().StringVar(&f.from, "from", "", "start with what was received at `TIME`, as in \"2026-01-05 14:30\" (UTC) or RFC 3339")
	cmd.Flags().StringVar(&f.to, "to", "", "stop just before `TIME`")
}

func (f *decodeFlags) options() (o decode.Options, err error) {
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
	o.Window, err = f.window()
	return o, errors.Join(symbolsErr, channelsErr, candlesErr, depthErr, err)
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

func (f *decodeFlags) window() (w recording.Window, err error) {
	parse := func(flag, typed string) int64 {
		at, bad := recording.ParseTime(typed)
		if typed != "" && bad != nil {
			err = errors.Join(err, fmt.Errorf("%s is %.60q; %w", flag, typed, bad))
		}
		return at
	}
	if w = (recording.Window{From: parse("--from", f.from), To: parse("--to", f.to)}); w.IsEmpty() {
		err = errors.New("--to is not after --from; a date alone stands for the start of its day")
	}
	return w, err
}

// explain names the flag that a capture needs, if that is what err is about.
func (f *decodeFlags) explain(err error) error {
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
