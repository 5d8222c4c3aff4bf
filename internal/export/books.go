package export

import (
	"strconv"
	"time"

	"github.com/go-faster/jx"

	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/market"
)

// A bookSampler rebuilds books, and at each multiple of every writes those that have changed. A sample
// holds only what was received before its time, so a backtest cannot see ahead through it.
type bookSampler struct {
	every int64
	depth int
	// changed are to be sampled at due.
	changed []*sampledBook
	due     int64

	bids, asks []market.Level
}

type sampledBook struct {
	write func(object) error
	book  *market.Book // nil while a subscriber would hold none
	// newest has the fields of its last object, other than the levels.
	newest object
	status record.Status
	// changed is since the last sample, and shown means that that was of a book.
	changed, shown bool
}

// take applies any object of a book's stream.
func (s *bookSampler) take(b *sampledBook, o object, now int64) error {
	switch string(o.get("type")) {
	case "status":
		if b.status.State = market.State(o.get("state")); !b.status.ServesValue() {
			b.book = nil
		}
	case "reset":
		b.book = nil
	default:
		if err := s.apply(b, o); err != nil {
			return err
		}
	}
	if !b.changed {
		b.changed, s.changed, s.due = true, append(s.changed, b), now-now%s.every+s.every
	}
	return nil
}

func (s *bookSampler) apply(b *sampledBook, o object) (err error) {
	if s.bids, err = appendLevels(s.bids[:0], o.get("bids")); err != nil {
		return err
	}
	if s.asks, err = appendLevels(s.asks[:0], o.get("asks")); err != nil {
		return err
	}
	if o.get("snapshot") != nil {
		b.book = market.NewBook()
	}
	b.book.Apply(s.bids, s.asks) // the hub sends no update before a snapshot
	b.newest = b.newest.copyOf(o, "seq", "time", "received", "flags")
	return nil
}

func appendLevels(levels []market.Level, list []byte) ([]market.Level, error) {
	err := jx.DecodeBytes(list).Arr(func(d *jx.Decoder) error {
		var level market.Level
		next := &level.Price
		err := d.Arr(func(d *jx.Decoder) error {
			digits, err := d.StrBytes()
			if err == nil {
				err = next.UnmarshalText(digits)
			}
			next = &level.Size
			return err
		})
		levels = append(levels, level)
		return err
	})
	return levels, err
}

// sampleBy writes the samples that are due by then.
func (s *bookSampler) sampleBy(now int64) error {
	if len(s.changed) == 0 || now < s.due {
		return nil
	}
	return s.sample()
}

func (s *bookSampler) sample() error {
	sampled := time.Unix(0, s.due).UTC().AppendFormat(nil, time.RFC3339Nano)
	for _, b := range s.changed {
		if err := s.write(b, sampled); err != nil {
			return err
		}
	}
	s.changed = s.changed[:0]
	return nil
}

// write gives a book that is empty, or can no longer be trusted, one row with no prices. Without that, its
// last sample would seem to stand.
func (s *bookSampler) write(b *sampledBook, sampled []byte) error {
	wasShown := b.shown
	b.changed, b.shown = false, b.book != nil && b.status.ServesValue()
	head := object{{"sampled", sampled}, {"state", []byte(b.status.State)}}
	s.bids, s.asks = s.bids[:0], s.asks[:0]
	if b.shown {
		head, s.bids, s.asks = append(head, b.newest...), b.book.Bids.AppendTop(s.bids, s.depth), b.book.Asks.AppendTop(s.asks, s.depth)
	} else if !wasShown {
		return nil
	}
	row := head
	for i := range max(len(s.bids), len(s.asks), 1) {
		row = row[:len(head)].with("level", strconv.AppendInt(nil, int64(i+1), 10))
		if i < len(s.bids) {
			row = row.with("bid", s.bids[i].Price.Append(nil)).with("bid_size", s.bids[i].Size.Append(nil))
		}
		if i < len(s.asks) {
			row = row.with("ask", s.asks[i].Price.Append(nil)).with("ask_size", s.asks[i].Size.Append(nil))
		}
		if err := b.write(row); err != nil {
			return err
		}
	}
	return nil
}
