package history

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/record"
)

// A bookmark is an open candle, as it was served, and the last trade that it counts. From those, and the trades
// that follow, all later candles can be made again.
type bookmark struct {
	Trade  string `json:"trade"`
	Candle string `json:"candle"`
}

// A seam is the interval in which an epoch's trades began. The stream's own candle lacks those before.
type seam struct {
	start int64
	tap   *tap
	// later is that candle's newest version, and marked the one in the bookmark, if any.
	later, marked []byte
	// sealed means that a later interval has begun, and lossy that trades of this one may have been lost.
	sealed, lossy bool
	// earlier sums up the trades before the epoch's, once they have been fetched.
	earlier *candle
}

func readCandle(object []byte) (c candle, ok bool) {
	err := json.Unmarshal(object, &c)
	return c, err == nil
}

func (s *series) startOf(at int64) int64 { return at - at%int64(s.channel.Interval) }

// followCandle writes a candle, and keeps what backfill needs.
func (s *series) followCandle(c change, object []byte) error {
	start := timeOf(object, "start")
	if s.interrupted && c.sighting != nil {
		s.noteCandlesResumed(c, start)
	}
	m := s.seam
	var err error
	if m != nil && (!m.sealed || start == m.start) {
		m.lossy, m.sealed = m.lossy || c.sighting == nil || c.sighting.lossy, m.sealed || start > m.start
		if start == m.start {
			m.later = object
		}
		err = s.putSeam()
	}
	if m == nil || m.earlier == nil || start != m.start {
		err = cmp.Or(err, s.takeCandle(object))
	}
	if trade := s.lastCounted(c, object); trade != nil && err == nil {
		return s.mark(trade, object)
	}
	return err
}

// lastCounted returns the last trade that an open candle counts, or nil if that is not sure.
func (s *series) lastCounted(c change, object []byte) []byte {
	sight := c.sighting
	if sight == nil || !sight.trusted { // a candle is incomplete while the stream is down, though it lacks nothing yet
		return nil
	}
	trade := sight.last
	if timeOf(object, "received") == sight.since && c.tap.seen.at != sight.since { // it was sent for that status, in mid-frame
		trade = sight.atStatus
	}
	fields := gjson.GetManyBytes(object, "final", "close")
	if fields[0].Bool() || fields[1].Raw != gjson.GetBytes(trade, "price").Raw || s.startOf(timeOf(trade, "time")) != timeOf(object, "start") {
		return nil
	}
	return trade
}

func (s *series) mark(trade, object []byte) error {
	start := timeOf(object, "start")
	if m := s.seam; m != nil {
		if m.marked = nil; start == m.start {
			m.marked = object
		}
	}
	if start <= s.inherited || s.seam != nil && s.seam.marked != nil {
		held, err := s.candleAt(start)
		if err != nil {
			return err
		}
		object = served(held.Value)
	}
	s.Bookmark = bookmark{string(trade), string(object)}
	return s.save()
}

// noteCandlesResumed takes the first candle after an outage, which starts at resumed.
func (s *series) noteCandlesResumed(c change, resumed int64) {
	s.interrupted = false
	base, ok := readCandle([]byte(s.Bookmark.Candle))
	o := &outage{series: s, before: readTrade([]byte(s.Bookmark.Trade)), after: readTrade(c.sighting.first), from: base.Received.UnixNano(), to: s.gapsEnd}
	if !ok || o.after == nil {
		return
	}
	until := s.startOf(o.after.Time)
	// A node that joins an epoch under way gets that interval's candle from one that saw all of it.
	if c.sighting.fromStart && c.tap.fromStart {
		s.seam = &seam{start: until, tap: c.tap}
	}
	m := s.seam
	o.fill = func(trades []event.Event, epoch string) (bool, error) {
		whole, err := s.fillCandles(base, trades, epoch, until, m)
		return whole && resumed <= until, err // the stream's own first candles may have been lost too
	}
	s.outage = o
}

// fillCandles makes the candles from c on. The interval at until is the stream's own, or else the seam.
func (s *series) fillCandles(c candle, trades []event.Event, epoch string, until int64, m *seam) (whole bool, err error) {
	for seq := uint64(1); c.Start.UnixNano() < until; seq++ {
		for ; len(trades) > 0 && s.startOf(trades[0].Time) <= c.Start.UnixNano(); trades = trades[1:] {
			c.addTrade(&trades[0], s.startOf(trades[0].Time))
		}
		if err := s.putClosed(&c, seq, epoch); err != nil {
			return false, err
		}
		next := until
		if len(trades) > 0 {
			next = min(s.startOf(trades[0].Time), until)
		}
		c = candle{Start: utc(next), Complete: true}
	}
	if m == nil || m != s.seam || m.later == nil {
		return m == nil, nil
	}
	for i := range trades {
		c.addTrade(&trades[i], s.startOf(trades[i].Time))
	}
	if m.earlier = &c; m.marked != nil {
		s.Bookmark.Candle = string(s.joinSeam(m.marked, true))
	}
	return true, cmp.Or(s.putSeam(), s.save())
}

// addTrade counts a trade of the interval at start. One from another, which is out of order, leaves it incomplete.
func (c *candle) addTrade(e *event.Event, start int64) {
	c.add(&candle{Open: &e.Price, High: &e.Price, Low: &e.Price, Close: &e.Price, Volume: e.Size, Trades: 1})
	c.Complete = c.Complete && start == c.Start.UnixNano()
}

// add counts the trades of a later part of the interval.
func (c *candle) add(later *candle) {
	var p record.Prices
	c.addPricesTo(&p)
	if later.addPricesTo(&p); p.HasEnds {
		c.Open, c.High, c.Low, c.Close = &p.Open, &p.High, &p.Low, &p.Close
	}
	volume, exact := c.Volume.Add(later.Volume)
	c.Volume, c.Trades, c.Complete = volume, c.Trades+later.Trades, c.Complete && exact
}

func (s *series) encodeCandle(c *candle, seq uint64, epoch string) []byte {
	body := &record.Candle{Start: c.Start.UnixNano(), Volume: c.Volume, Trades: c.Trades, Final: c.Final, Complete: c.Complete}
	c.addPricesTo(&body.Prices)
	return s.encode(&record.Record{Body: body, Received: c.Received.UnixNano()}, seq, epoch)
}

// putClosed leaves a candle that the stream itself had finished.
func (s *series) putClosed(c *candle, seq uint64, epoch string) error {
	held, err := s.candleAt(c.Start.UnixNano())
	if own, _ := readCandle(served(held.Value)); err != nil || own.Final && own.Complete {
		return err
	}
	c.Final, c.Received = true, time.Now()
	return s.put(Entry{Position{Time: c.Start.UnixNano()}, s.encodeCandle(c, seq, epoch)})
}

// joinSeam adds a version of the stream's own candle to the trades before it. sure means that the stream is not down.
func (s *series) joinSeam(object []byte, sure bool) []byte {
	m := s.seam
	later, _ := readCandle(object) // tickd wrote it
	sum := *m.earlier
	sum.add(&later)
	sum.Final, sum.Received = later.Final, later.Received
	sum.Complete = sum.Complete && (later.Complete || !m.lossy && (m.sealed || sure && !later.Final))
	return s.encodeCandle(&sum, later.Seq, m.tap.epoch)
}

// putSeam does nothing until the seam's earlier trades have been fetched.
func (s *series) putSeam() error {
	m := s.seam
	if m == nil || m.earlier == nil {
		return nil
	}
	earlier := *m.earlier
	earlier.Received = earlier.Start
	return s.put(Entry{Position{Time: m.start}, slices.Concat(s.joinSeam(m.later, m.tap.seen.kind == usable), lineBreak, s.encodeCandle(&earlier, 1, "0"))})
}
