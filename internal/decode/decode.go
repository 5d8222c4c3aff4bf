// Package decode runs captures through the daemon's pipeline, on one goroutine and with no clock,
// so that the same captures give the same output every time.
package decode

import (
	"bufio"
	"context"
	"errors"
	"io"
	"time"

	"github.com/rs/zerolog"

	"github.com/tickd/tickd/broadcast"
	"github.com/tickd/tickd/internal/upstream"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
	"github.com/tickd/tickd/pipeline"
)

const (
	// A run of frames stays well inside what an inbox holds, since nobody would come to make room.
	runFrames = 256
	runBytes  = 1 << 20
	// takeBytes is how much output is taken at a time.
	takeBytes = 1 << 20
	// quietAfter is a configured feed's default.
	quietAfter = time.Minute
)

// Options describe the captures, and the feed that they came from. It is named after its venue.
type Options struct {
	Paths    []string
	Venue    *venue.Venue
	Symbols  []string
	Channels []market.Channel
	Depth    int
	// Warn is told of files cut short and, at the end, of what was rejected.
	Warn func(warning string)
}

// Run writes what a subscriber to every stream would receive, one object a line. If a capture turns
// out to be bad, all that came before the fault has been written.
func Run(ctx context.Context, out io.Writer, options Options) error {
	feed := &upstream.Description{
		Name: options.Venue.Name, Venue: options.Venue, Symbols: options.Symbols,
		Channels: options.Channels, Depth: options.Depth, QuietAfter: quietAfter,
	}
	captures := &merger{topics: feed.Topics()}
	defer captures.close()
	if err := captures.open(options.Paths, options.Warn); err != nil {
		return err
	}
	d := newDecoder(out, feed.Name)

	var err error
	frame := upstream.Frame{Kind: upstream.Described, Time: captures.start(), Detail: &upstream.Detail{Description: feed}}
	for err == nil {
		if err := d.put(ctx, frame); err != nil {
			return err
		}
		frame, err = captures.next()
	}
	if err := d.print(); err != nil {
		return err
	}
	if summary := summarize(d.inbox.Stats(), d.stages.Rejects()); summary != "" {
		options.Warn(summary)
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// A decoder is a pipeline with one feed and one subscriber.
type decoder struct {
	stages *pipeline.Pipeline
	inbox  *pipeline.Inbox
	outbox *broadcast.Outbox
	out    *bufio.Writer

	frames, bytes int // put since the last print
	objects       [][]byte
}

func newDecoder(out io.Writer, feed string) *decoder {
	hub := broadcast.NewHub(broadcast.Options{NewEpoch: func() string { return "00000001" }})
	stages := pipeline.New(hub, zerolog.Nop())
	d := &decoder{stages: stages, inbox: stages.Open(feed), outbox: hub.Join(broadcast.JoinOptions{}), out: bufio.NewWriterSize(out, 64<<10)}
	d.outbox.Subscribe(broadcast.Request{Streams: []string{"*:*:*"}})
	d.outbox.Take(nil, takeBytes) // the answer, which is no part of the captures
	return d
}

func (d *decoder) put(ctx context.Context, frame upstream.Frame) error {
	if d.frames == runFrames || d.bytes+len(frame.Data) > runBytes {
		if err := d.print(); err != nil {
			return err
		}
		if ctx.Err() != nil {
			return errors.New("interrupted before the end of the captures")
		}
	}
	d.frames, d.bytes = d.frames+1, d.bytes+len(frame.Data)
	_, err := d.inbox.Put(ctx, frame)
	return err
}

// print runs what has been put through the stages, and writes the result.
func (d *decoder) print() error {
	d.stages.Drain()
	d.frames, d.bytes = 0, 0
	for {
		if d.objects = d.outbox.Take(d.objects[:0], takeBytes); len(d.objects) == 0 {
			return d.out.Flush()
		}
		for _, object := range d.objects {
			// A failure stays with the writer until Flush.
			_, _ = d.out.Write(object)
			_ = d.out.WriteByte('\n')
		}
	}
}
