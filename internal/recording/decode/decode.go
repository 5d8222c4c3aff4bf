// Package decode runs captures through the daemon's pipeline, which it does on one goroutine and with no clock,
// so that the same captures give the same output every time.
package decode

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/tickd/tickd/broadcast"
	"github.com/tickd/tickd/internal/channel"
	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/recording"
	"github.com/tickd/tickd/internal/recording/native"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
	"github.com/tickd/tickd/pipeline"
)

const (
	// takeBytes is how much output is taken at a time.
	takeBytes = 1 << 20
	// history lets the hub pack objects into large chunks. Nobody resumes from it.
	history = 256 << 10
	// quietAfter is a configured feed's default.
	quietAfter = time.Minute
)

// Options name the captures, and describe the feed of those that do not do so themselves. That feed
// is named after its venue. Of tickd's own recordings, Symbols and Channels select what is printed.
type Options struct {
	Paths    []string
	Venue    *venue.Venue
	Symbols  []string
	Channels []market.Channel
	// Candles, if there are any, take the place of those that a recorded feed had.
	Candles []*channel.Channel
	Depth   int
	// Window opens with each stream's last value and status, as a subscription does.
	Window recording.Window
	// Warn is told of files that are cut short or overlap, of holes and, at the end, of what was rejected,
	// and of what was passed over if no data came out.
	Warn func(warning string)
	// Progress, if set, is told how many bytes of the files have been read, and how many they have. Its calls
	// come one at a time, but from other goroutines.
	Progress func(read, total int64)
}

// Run writes what a subscriber to every stream would receive, one object a line. If a capture turns
// out to be bad, all that came before the fault has been written.
func Run(ctx context.Context, out io.Writer, options Options) error {
	lines := bufio.NewWriterSize(out, 64<<10)
	return Each(ctx, options, func(objects [][]byte) error {
		for _, object := range objects {
			// A failure stays with the writer until Flush.
			_, _ = lines.Write(object)
			_ = lines.WriteByte('\n')
		}
		return lines.Flush()
	})
}

// Each gives take the objects that Run would write, some at a time. It may keep them, but not their list.
func Each(ctx context.Context, options Options, take func(objects [][]byte) error) error {
	span := options.Window.WithWhole(options.Candles)
	in, err := sortOut(options.Paths, span, options.Warn)
	if err != nil {
		return err
	}
	if options.Venue != nil && options.Venue.Files.IsSet() && len(options.Symbols) == 0 {
		options.Symbols = []string{market.Any} // such files name their symbols
	}
	reading := recording.Options{Warn: options.Warn, Context: ctx, Window: span, Progress: in.progress(options.Progress)}
	d := newDecoder(options, take)
	d.candles = options.Candles
	defer d.captures.close()
	if err := d.openPlain(ctx, in, options, reading); err != nil {
		return err
	}
	for _, feed := range in.feeds() {
		reader, _ := readAheadOf(reading, func(o recording.Options) (*recording.Reader, error) { return recording.OpenFiles(in.own[feed], o), nil })
		if err := d.captures.add(&source{feed: feed, reader: reader}); err != nil {
			return err
		}
	}

	for {
		feed, frame, err := d.captures.next()
		if errors.Is(err, io.EOF) {
			err = cmp.Or(d.openWindow(ctx), err)
		} else if err == nil {
			err = d.admit(ctx, feed, frame)
		}
		if err != nil {
			return d.finish(err, options.Warn)
		}
	}
}

func (o Options) patterns() (patterns []string) {
	symbols, channels := o.Symbols, o.Channels
	if len(symbols) == 0 {
		symbols = []string{market.Any}
	}
	if len(channels) == 0 {
		channels = []market.Channel{market.Any}
	}
	for _, symbol := range symbols {
		for _, channel := range channels {
			patterns = append(patterns, market.Stream{Feed: market.Any, Channel: channel, Symbol: symbol}.String())
		}
	}
	return patterns
}

// A decoder is a pipeline with one subscriber.
type decoder struct {
	captures merger
	stages   *pipeline.Pipeline
	outbox   *broadcast.Outbox
	candles  []*channel.Channel
	patterns []string
	window   window
	take     func(objects [][]byte) error
	// refused is the error from take, which is then given no more.
	refused error

	// feeds are those met so far, and engine is that of the frames put since the last print.
	feeds   []string
	engine  *pipeline.Engine
	objects [][]byte
	// barren has the feeds that have given no data so far.
	barren  map[string]*sampler
	printed bool
}

func newDecoder(options Options, take func([][]byte) error) *decoder {
	hub := broadcast.NewHub(broadcast.Options{NewEpoch: func() string { return "00000001" }})
	d := &decoder{stages: pipeline.New(hub, zerolog.Nop()), outbox: hub.Join(broadcast.JoinOptions{}), patterns: options.patterns(), take: take}
	d.barren, d.window = map[string]*sampler{}, window{Window: options.Window, before: map[string]*frame.Description{}}
	if options.Window.From == 0 {
		d.subscribe()
	}
	return d
}

func (d *decoder) subscribe() {
	d.window.opened = true
	d.outbox.Subscribe(broadcast.Request{Streams: d.patterns})
	d.outbox.Take(nil, 0) // the answer alone, which is no part of the captures
}

func (d *decoder) openPlain(ctx context.Context, in inputs, options Options, reading recording.Options) error {
	switch {
	case len(in.plain) == 0:
		return nil
	case in.blank && options.Venue == nil:
		return fmt.Errorf("%s: %w", in.plain[0], recording.ErrNoLine)
	case in.native != nil && (options.Venue == nil || options.Venue.Name != in.native.Venue.Name):
		return fmt.Errorf("%s: %w", in.plain[0], &native.MismatchError{File: in.native, Named: options.Venue})
	case options.Venue == nil && isPipe(in.plain[0]):
		return fmt.Errorf("%s is a pipe, whose venue must be named; give tickd's own recordings as files", in.plain[0])
	case options.Venue == nil || len(options.Symbols) == 0:
		return fmt.Errorf("%s: %w", in.plain[0], ErrUndescribed)
	case in.own[options.Venue.Name] != nil:
		return fmt.Errorf("%s would be a second feed named %s; decode it apart from tickd's own recordings", in.plain[0], options.Venue.Name)
	}
	feed := &frame.Description{
		Name: options.Venue.Name, Venue: options.Venue, Symbols: options.Symbols,
		Channels: options.Channels, Depth: options.Depth, QuietAfter: quietAfter,
	}
	if len(feed.Channels) == 0 { // the others must be asked for, so that a new channel changes nobody's output
		feed.Channels = slices.DeleteFunc(slices.Clone(feed.Venue.Channels), func(name market.Channel) bool {
			c := channel.Named(name)
			return !c.Default && c.Keeps != channel.Book
		})
	}
	if len(options.Candles) > 0 { // they are made from trades, whether or not those are printed
		feed.Channels = slices.DeleteFunc(slices.Clone(feed.Venue.Channels), func(name market.Channel) bool {
			return name != market.Trades && !slices.Contains(feed.Channels, name)
		})
	}
	topics := feed.Topics()
	for i, path := range in.plain {
		reading.Conn, reading.Topics, reading.Venue = uint32(i+1), topics, feed.Venue
		reader, err := readAheadOf(reading, func(o recording.Options) (*recording.Reader, error) { return recording.Open(path, o) })
		if err == nil {
			err = d.captures.add(&source{feed: feed.Name, topics: topics, reader: reader})
		}
		if err != nil {
			return err
		}
	}
	if start := d.captures.start(); start < d.window.From {
		return d.admit(ctx, feed.Name, feed.Frame(start))
	}
	return d.put(ctx, feed.Name, feed.Frame(d.captures.start()))
}

func (d *decoder) put(ctx context.Context, feed string, frame frame.Frame) error {
	if engine := d.stages.Open(feed); engine != d.engine {
		d.stages.Drain() // or this frame could join a batch that is ahead of the other feed's
		if d.engine = engine; !slices.Contains(d.feeds, feed) {
			d.feeds, d.barren[feed] = append(d.feeds, feed), new(sampler)
		}
	}
	if !d.engine.HasRoom() || d.outbox.Backlog() > takeBytes { // nobody else would come to make room
		if err := d.print(); err != nil {
			return err
		}
	}
	if ctx.Err() != nil {
		return cmp.Or(d.print(), errors.New("interrupted before the end of the captures"))
	}
	if sample := d.barren[feed]; sample != nil && frame.IsPayload() {
		sample.add(frame.Data)
	}
	_, err := d.engine.Put(ctx, adapted(frame, d.candles))
	return err
}

// adapted gives a history, and the candles if there are any, to the feed that a frame describes.
func adapted(f frame.Frame, candles []*channel.Channel) frame.Frame {
	if f.Kind == frame.Described {
		f.Detail = &frame.Detail{Description: new(*f.Description)}
		if f.Description.History = history; len(candles) > 0 {
			f.Description.Candles = candles
		}
	}
	return f
}

// finish prints what is left, given the error that ended the reading.
func (d *decoder) finish(end error, warn func(string)) error {
	if err := d.print(); err != nil {
		return err
	}
	whole := errors.Is(end, io.EOF)
	if miss := d.window.miss(); whole && miss != "" {
		warn(miss)
		return nil
	}
	for _, feed := range d.feeds {
		var prefix string
		if len(d.feeds) > 1 {
			prefix = feed + ": "
		}
		rejects := slices.DeleteFunc(d.stages.Rejects(), func(r pipeline.Reject) bool { return r.Feed != feed })
		if summary := summarize(d.stages.Open(feed).Stats(), rejects); summary != "" {
			warn(prefix + summary)
		}
		if sample := d.barren[feed]; sample != nil && whole {
			warn(prefix + sample.summary())
		}
	}
	if !d.printed && whole && len(d.barren) < len(d.feeds) {
		warn("every stream was passed over, since none has the symbols and channels that were asked for")
	}
	if whole {
		return nil
	}
	return end
}

// print runs what has been put through the stages, and writes the result.
func (d *decoder) print() error {
	d.stages.Drain()
	maps.DeleteFunc(d.barren, func(feed string, _ *sampler) bool { return d.stages.Open(feed).Stats().Events > 0 })
	for d.refused == nil {
		if d.objects = d.outbox.Take(d.objects[:0], takeBytes); len(d.objects) == 0 {
			break
		}
		d.printed, d.refused = true, d.take(d.objects)
	}
	return d.refused
}
