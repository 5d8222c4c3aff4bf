package history

import (
	"bytes"
	"encoding/json"
	"slices"
	"time"

	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/market"
)

// An interval that straddles a restart or a change of owner has a candle in each epoch, and each knows
// only its own trades. Its entry then has two lines: what is served, and what earlier epochs had.
var lineBreak = []byte("\n")

func served(value []byte) []byte {
	object, _, _ := bytes.Cut(value, lineBreak)
	return object
}

func (s *series) candleAt(start int64) (Entry, error) {
	return first(s.shelf, s.objects, Position{start, 0}, Position{start, 1}, OldestFirst)
}

func (s *series) takeCandle(object []byte) error {
	at := Position{Time: timeOf(object, "start")}
	if at.Time > s.inherited {
		return s.put(Entry{at, object})
	}
	held, err := s.candleAt(at.Time)
	if err != nil {
		return err
	}
	current, earlier, _ := bytes.Cut(held.Value, lineBreak)
	if epochOf(current) != s.epoch {
		earlier = current
	}
	if len(earlier) > 0 {
		object = slices.Concat(s.join(earlier, object), lineBreak, earlier)
	}
	return s.put(Entry{at, object})
}

// breakOffCandle takes back the claim of an open candle, since its later versions may never come.
func (s *series) breakOffCandle() error {
	s.inherited = s.latest
	last, err := newest(s.shelf, s.objects)
	if err != nil {
		return err
	}
	return s.amend(last, `"final":false,"complete":true`, `"final":false,"complete":false`)
}

// disownCandles takes back the claim of the candles that a gap names, if it names any.
func (s *series) disownCandles(gap []byte) error {
	start, until := timeOf(gap, "start"), timeOf(gap, "end")
	if start == 0 {
		return nil
	}
	found := false
	for held, err := range s.shelf.Scan(s.objects, Position{Time: start}, Position{Time: max(until, start+1)}, OldestFirst) {
		if found = true; err == nil {
			err = s.amend(held, `"complete":true`, `"complete":false`)
		}
		if err != nil {
			return err
		}
	}
	if found || until != 0 {
		return nil
	}
	return s.markMissingCandle(start)
}

// markMissingCandle shows that an interval with no candle had a trade, which the gap does not, since it stands
// where it was received. Before the oldest candle, history makes no claim.
func (s *series) markMissingCandle(start int64) error {
	if older, err := first(s.shelf, s.objects, Position{}, Position{Time: start}, NewestFirst); err != nil || older.Value == nil {
		return err
	}
	return s.put(Entry{Position{Time: start}, s.encodeOwn(&record.Candle{Start: start, Final: true}, s.received, s.seq)})
}

func (s *series) encodeOwn(c *record.Candle, received int64, seq uint64) []byte {
	return s.encode(&record.Record{Body: c, Received: received}, seq, s.epoch)
}

func (s *series) amend(e Entry, old, amended string) error {
	if !bytes.Contains(e.Value, []byte(old)) {
		return nil
	}
	return s.put(Entry{e.Position, bytes.ReplaceAll(e.Value, []byte(old), []byte(amended))})
}

// A candle is read back from its object. Prices are nil where none of its trades may set one.
type candle struct {
	Seq                    uint64
	Received, Start        time.Time
	Open, High, Low, Close *market.Decimal
	Volume                 market.Decimal
	Trades                 uint64
	Final, Complete        bool
}

// join returns the best that two epochs' candles of one interval say together.
func (s *series) join(earlier, later []byte) []byte {
	var a, b candle
	switch {
	case json.Unmarshal(earlier, &a) != nil || json.Unmarshal(later, &b) != nil:
		return later
	case b.Complete && (b.Final || !a.Final || !a.Complete):
		return later
	case a.Final && !b.exceeds(&a):
		return earlier // the later is of trades that the venue has repeated to a new subscription
	}
	sum := record.Candle{Start: b.Start.UnixNano(), Trades: a.Trades + b.Trades, Final: a.Final || b.Final}
	sum.Volume, _ = a.Volume.Add(b.Volume) // it is not complete in any case
	for _, part := range []*candle{&a, &b} {
		part.addPricesTo(&sum.Prices)
	}
	return s.encodeOwn(&sum, b.Received.UnixNano(), b.Seq)
}

// exceeds reports whether c must have a trade that the other lacks.
func (c *candle) exceeds(other *candle) bool {
	if c.Trades > other.Trades || c.Volume.Cmp(other.Volume) > 0 {
		return true
	}
	return c.hasRange() && (!other.hasRange() || c.High.Cmp(*other.High) > 0 || c.Low.Cmp(*other.Low) < 0)
}

func (c *candle) hasRange() bool { return c.High != nil && c.Low != nil }

func (c *candle) addPricesTo(p *record.Prices) {
	if c.Open != nil && c.Close != nil {
		if p.Close = *c.Close; !p.HasEnds {
			p.Open, p.HasEnds = *c.Open, true
		}
	}
	if !c.hasRange() {
		return
	}
	if !p.HasRange || c.High.Cmp(p.High) > 0 {
		p.High = *c.High
	}
	if !p.HasRange || c.Low.Cmp(p.Low) < 0 {
		p.Low = *c.Low
	}
	p.HasRange = true
}
