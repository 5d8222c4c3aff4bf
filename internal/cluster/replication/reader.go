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

// runLength is about how many objects are read before they are applied.
const runLength = 128

// A Reader turns one feed's journal back into records. Each keeps its object, which is passed on as it
// is, so only as much is read of that as a hub needs.
type Reader struct {
	Feed    string
	scanner scan.Scanner
	list    record.List
	levels  event.List
}

// Runs yields the records of a body that has one object a line.
func (rd *Reader) Runs(lines []byte) iter.Seq2[[]record.Record, error] {
	return func(yield func([]record.Record, error) bool) {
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

func (rd *Reader) readRun(lines []byte) (rest []byte, err error) {
	rd.list.Reset()
	rd.levels.Reset()
	for len(lines) > 0 {
		object, rest, _ := bytes.Cut(lines, []byte("\n"))
		r := record.Record{Object: object, Slot: -1}
		if err := rd.parse(&r); err != nil {
			return nil, fmt.Errorf("%.100q: %w", object, err)
		}
		if n := len(rd.list.Records); n >= runLength && record.Separable(&rd.list.Records[n-1], &r) {
			break
		}
		rd.list.Records, lines = append(rd.list.Records, r), rest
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
	feed, rest, _ := strings.Cut(object.Get("stream").Text(), ":")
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
		return &record.Reset{Epoch: strings.Clone(object.Get("epoch").Text())}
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

// trade reads only what says which trade is meant.
func (rd *Reader) trade(kind event.Kind, object scan.Value) record.Body {
	return rd.list.Trade(record.Trade{
		Kind: kind, ID: object.Get("id").String(), Replaces: object.Get("replaces").String(), Exchange: object.Get("exchange").String(),
	})
}
