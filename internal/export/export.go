// Package export writes what decode gives as a folder of tables, one for each kind of object.
package export

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tickd/tickd/internal/channel"
	"github.com/tickd/tickd/internal/recording/decode"
	"github.com/tickd/tickd/market"
)

// A Format is a kind of file, and the extension of its name.
type Format string

// The formats.
const (
	Parquet Format = "parquet"
	CSV     Format = "csv"
)

// Options say what to decode, and where and how to write it.
type Options struct {
	decode.Options
	Folder string
	Format Format
	// Overwrite lets the export take the place of every table of its format that the folder has.
	Overwrite bool
	// A book's best BookDepth levels are sampled each BookEvery. Both must be above 0.
	BookEvery time.Duration
	BookDepth int
}

// A File is a table that has been written.
type File struct {
	Path string
	Rows int
}

// Run writes the tables. None appears in the folder until all of them are whole.
func Run(ctx context.Context, options Options) ([]File, error) {
	folder, err := openFolder(options)
	if err != nil {
		return nil, err
	}
	defer folder.close()
	e := newExporter(folder, options)
	defer e.spool.close()
	err = decode.Each(ctx, options.Options, e.takeAll)
	if err == nil {
		err = e.finish()
	}
	if err != nil {
		return nil, fmt.Errorf("%w\nno table was written", err)
	}
	return folder.publish()
}

// An exporter sorts objects into tables.
type exporter struct {
	folder  *folder
	streams map[string]*stream
	books   bookSampler
	spool   spool
	object  object
	// now is the latest time of receipt so far.
	now int64
}

type stream struct {
	table *table
	// names are the cells that each of its rows has.
	names   object
	isLog   bool
	book    *sampledBook // or nil
	candles *heldCandles // or nil
}

func newExporter(folder *folder, options Options) *exporter {
	return &exporter{
		folder: folder, spool: spool{folder: folder.hidden}, streams: map[string]*stream{}, now: options.Window.From - 1,
		books: bookSampler{every: int64(options.BookEvery), depth: options.BookDepth},
	}
}

func (e *exporter) takeAll(objects [][]byte) error {
	for _, encoded := range objects {
		if err := e.object.parse(encoded); err != nil {
			return err
		}
		if err := e.take(encoded, e.object); err != nil {
			return err
		}
	}
	return nil
}

func (e *exporter) take(encoded []byte, o object) error {
	if o.get("stream") == nil {
		return nil // an answer to a request, which no capture holds
	}
	s, err := e.streamOf(o)
	if err != nil {
		return err
	}
	if since := o.get("since"); since != nil {
		o = o.with("received", since) // so that one column puts states and gaps in order
	}
	if received := o.get("received"); received != nil {
		at, err := parseTime(received)
		if err != nil {
			return err
		}
		e.now = max(e.now, at)
	}
	if err := e.books.sampleBy(e.now); err != nil {
		return err
	}
	if s.book != nil {
		if err := e.books.take(s.book, o, e.now); err != nil {
			return err
		}
	}

	switch kind := string(o.get("type")); {
	case kind == "gap" && s.candles != nil && o.get("start") != nil:
		return cmp.Or(s.candles.doubt(o), e.folder.write(statusLayout, s.names, o))
	case kind == "status" || kind == "gap" || kind == "reset":
		return e.folder.write(statusLayout, s.names, o)
	case kind == "cancel":
		return e.folder.write(cancelLayout, s.names, o)
	case kind == "correction":
		return e.folder.write(correctionLayout, s.names, o)
	case s.book != nil:
		return nil
	case s.isLog && o.get("snapshot") != nil:
		return nil // it came before the window, and two windows would count it twice
	case s.candles != nil:
		return s.candles.take(encoded, o)
	}
	return s.write(o)
}

// streamOf opens a new stream's table, so that a channel which gives no data has an empty one.
func (e *exporter) streamOf(o object) (*stream, error) {
	if s := e.streams[string(o.get("stream"))]; s != nil {
		return s, nil
	}
	name := string(o.get("stream"))
	id, err := market.ParseStream(name)
	if err != nil {
		return nil, err
	}
	c := channel.Named(id.Channel)
	s := &stream{isLog: c.Keeps == channel.Log, names: object{
		{"feed", []byte(id.Feed)}, {"channel", []byte(id.Channel)}, {"symbol", []byte(id.Symbol)},
		{"simulated", slices.Clone(o.get("simulated"))},
	}}
	switch {
	case c.Keeps == channel.Book:
		s.book = &sampledBook{write: s.write}
	case c.Interval != 0:
		s.names = s.names.with("interval", []byte(channel.SpellInterval(c.Interval)))
		s.candles = &heldCandles{spool: &e.spool}
	}
	e.streams[name] = s
	s.table, err = e.folder.table(layoutOf(c))
	return s, err
}

func (s *stream) write(o object) error { return s.table.write(s.names, o) }

// finish writes what was held back.
func (e *exporter) finish() error {
	if err := e.books.sample(); err != nil {
		return err
	}
	if err := e.writeCandles(); err != nil {
		return err
	}
	if _, err := e.folder.table(statusLayout); err != nil {
		return err
	}
	return e.folder.finish()
}
