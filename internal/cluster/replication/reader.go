package replication

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/tickd/tickd/internal/channel"
	"github.com/tickd/tickd/internal/codec"
	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/internal/venue/scan"
	"github.com/tickd/tickd/market"
)

// About runLength objects, or runBytes of them, are read before they are applied.
const runLength, runBytes = 128, 256 << 10

var errBeyond = errors.New("the stream is beyond Upto")

// A Reader turns one feed's journal back into records. Each keeps its object, which is passed on as it
// is, so only as much is read of that as a hub needs.
type Reader struct {
	Feed string
	// Upto, unless it is empty, is the last name that is wanted. Other streams' objects are passed over.
	Upto string

	// rest is what follows the object in hand.
	rest    []byte
	scanner scan.Scanner
	list    record.List
	levels  event.List
}

// Runs yields the records of a body that has one object a line.
func (rd *Reader) Runs(lines []byte) iter.Seq2[[]record.Record, error] {
	return func(yield func([]record.Record, error) bool) {
		defer rd.release()
		for len(lines) > 0 {
			var err error
			if lines, err = rd.readRun(lines); err != nil {
				yield(nil, err)
				return
			}
			if !yield(rd.list.Records, nil) {
				return
			}
		}
	}
}

// release lets go of all that points into a body.
func (rd *Reader) release() {
	rd.list.Reset()
	rd.levels.Reset()
	rd.rest = nil
}

func (rd *Reader) readRun(lines []byte) (rest []byte, err error) {
	rd.release()
	for start := len(lines); len(lines) > 0; lines = rd.rest {
		r := record.Record{Slot: -1}
		r.Object, rd.rest, _ = bytes.Cut(lines, []byte("\n"))
		if err := rd.parse(&r); errors.Is(err, errBeyond) {
			continue
		} else if err != nil {
			return nil, fmt.Errorf("%.100q: %w", r.Object, err)
		}
		if n := len(rd.list.Records); n > 0 && (n >= runLength || start-len(lines) >= runBytes) && record.Separable(&rd.list.Records[n-1], &r) {
			break
		}
		rd.list.Records = append(rd.list.Records, r)
	}
	return lines, nil
}

func (rd *Reader) parse(r *record.Record) error {
	object, err := rd.scanner.Parse(r.Object)
	if err != nil {
		return err
	}
	defer rd.scanner.Release()
	kind := object.Get("type").Text()
	if kind == profileType {
		r.Body, err = decodeProfile(rd.Feed, r.Object)
		return err
	}
	stream := object.Get("stream").Text()
	if rd.Upto != "" && stream > rd.Upto {
		return errBeyond
	}
	feed, rest, _ := strings.Cut(stream, ":")
	name, symbol, _ := strings.Cut(rest, ":")
	if feed != rd.Feed {
		return errors.New("it is not of this feed")
	}
	if r.Channel = channel.Named(market.Channel(name)); r.Channel == nil { // only a newer node knows it
		r.Channel = &channel.Channel{Name: market.Channel(strings.Clone(name))}
	}
	r.Symbol, r.Seq, r.Last = symbol, object.Get("seq").Uint(), bytes.HasSuffix(r.Object, []byte(codec.LastMark))
	for flag := range object.Get("flags").Items() {
		if bit := slices.Index(record.FlagNames[:], flag.String()); bit >= 0 {
			r.Flags |= 1 << bit
		}
	}
	r.Body = rd.parseBody(kind, object, r)
	return rd.scanner.Fault()
}

func (rd *Reader) parseBody(kind string, object scan.Value, r *record.Record) record.Body {
	switch kind {
	case "status":
		r.Received = object.Get("since").Time()
		status := record.Status{State: market.State(strings.Clone(object.Get("state").String())), Reason: strings.Clone(object.Get("reason").String())}
		return &record.NumberedStatus{Status: status, Epoch: strings.Clone(object.Get("epoch").Text())}
	case "reset":
		return rd.reset(object)
	case "gap":
		return &record.Gap{}
	case "trade":
		return rd.trade(event.Trade, object)
	case "cancel":
		return rd.trade(event.Cancel, object)
	case "correction":
		return rd.trade(event.Correction, object)
	case "candle":
		candle := rd.list.NewCandle()
		candle.Start = object.Get("start").Time()
		return candle
	case "book":
		r.Time, r.Received = object.Get("time").Time(), object.Get("received").Time()
		bids, asks := object.Get("bids").Levels(&rd.levels), object.Get("asks").Levels(&rd.levels)
		if r.Last = object.Get("snapshot").Present(); !r.Last {
			return rd.list.Update(record.Update{Bids: bids, Asks: asks})
		}
		book := market.NewBook()
		book.Apply(bids, asks)
		return record.Snapshot{Book: book}
	}
	if r.Channel.Keeps == channel.LastValue || r.Channel.Fields != nil {
		return record.Figures(nil)
	}
	return nil
}

// reset takes the stream's past with it, unread.
func (rd *Reader) reset(object scan.Value) record.Body {
	reset := &record.Reset{Epoch: strings.Clone(object.Get("epoch").Text())}
	if past := object.Get("past"); past.Present() {
		for left := past.Uint(); left > 0 && len(rd.rest) > 0; left-- {
			var line []byte
			line, rd.rest, _ = bytes.Cut(rd.rest, []byte("\n"))
			reset.Past = append(reset.Past, line)
		}
	}
	return reset
}

// trade reads only what says which trade is meant.
func (rd *Reader) trade(kind event.Kind, object scan.Value) record.Body {
	return rd.list.Trade(record.Trade{
		Kind: kind, ID: object.Get("id").String(), Replaces: object.Get("replaces").String(), Exchange: object.Get("exchange").String(),
	})
}
