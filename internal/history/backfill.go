package history

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/tickd/tickd/internal/codec"
	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/internal/validate"
	"github.com/tickd/tickd/internal/yield"
	"github.com/tickd/tickd/market"
	"github.com/tickd/tickd/supervise"
)

const (
	concurrentFetches = 2
	// fetchDelay lets the symbol's other series join a fetch, and REST catch up with the stream. It triples after each failure.
	fetchDelay = time.Second
	fetchTries = 6
)

// A Fetch returns every trade of a stream between two of its own, oldest first.
type Fetch func(ctx context.Context, trades market.Stream, before, after *event.Event) ([]event.Event, error)

// ErrNoBackfill is a Fetch's error for a feed whose trades this node does not fetch.
var ErrNoBackfill = errors.New("the feed has no backfill on this node")

// An outage is a time, between two trades, of which one series has no record.
type outage struct {
	series        *series
	before, after *event.Event
	// Its gaps are those that end after from, and no later than to.
	from, to int64
	// fill writes what the trades between make of the series, in an epoch of their own, and reports whether that was all.
	fill func(trades []event.Event, epoch string) (whole bool, err error)
}

// readTrade returns nil unless the object is a trade with an id and a time.
func readTrade(object []byte) *event.Event {
	var m market.Message
	if json.Unmarshal(object, &m) != nil || m.Type != "trade" || m.ID == "" || m.Time.IsZero() {
		return nil
	}
	return &event.Event{Kind: event.Trade, ID: m.ID, Time: m.Time.UnixNano(), Price: m.Price, Size: m.Size, Side: m.Side}
}

// A fetchJob gets the trades for the outages of one symbol's series, if they end at the same trade.
type fetchJob struct {
	stream  market.Stream
	outages []*outage
	due     time.Time
	tries   int
	// These are its outcome.
	trades []event.Event
	err    error
}

// A backfiller runs a keeper's fetches. All but done is for the keeper's goroutine.
type backfiller struct {
	fetch   Fetch
	waiting []*fetchJob
	// newest is the job of each stream that more outages may join.
	newest  map[market.Stream]*fetchJob
	running int
	done    chan *fetchJob
}

func newBackfiller(fetch Fetch) backfiller {
	return backfiller{fetch: fetch, newest: map[market.Stream]*fetchJob{}, done: make(chan *fetchJob, concurrentFetches)}
}

func (b *backfiller) add(o *outage) {
	id, _ := market.ParseStream(o.series.name.stream()) // it is a stream's name
	id = tradesOf(id)
	if b.fetch == nil || o.before == nil || o.after == nil || o.after.Time < o.before.Time {
		return
	}
	job := b.newest[id]
	if job == nil || job.outages[0].after.ID != o.after.ID {
		job = &fetchJob{stream: id, due: time.Now().Add(fetchDelay)}
		b.newest[id], b.waiting = job, append(b.waiting, job)
	}
	job.outages = append(job.outages, o)
}

// start begins the fetches that are due, and has each call ended when its outcome can be taken.
func (b *backfiller) start(ctx context.Context, ended func()) {
	b.waiting = slices.DeleteFunc(b.waiting, func(job *fetchJob) bool {
		if b.running == concurrentFetches || time.Now().Before(job.due) {
			return false
		}
		if b.running++; b.newest[job.stream] == job {
			delete(b.newest, job.stream)
		}
		supervise.Go(ctx, func(ctx context.Context) error {
			defer ended()
			defer func() { b.done <- job }()
			job.err = errors.New("the fetch did not finish")
			job.trades, job.err = b.fetch(ctx, job.stream, job.earliest(), job.outages[0].after)
			return nil
		})
		return true
	})
}

// earliest returns the first of the trades at which its outages begin. Of two at one time, the shorter id is the older.
func (j *fetchJob) earliest() *event.Event {
	return slices.MinFunc(j.outages, func(a, b *outage) int {
		return cmp.Or(cmp.Compare(a.before.Time, b.before.Time), len(a.before.ID)-len(b.before.ID), cmp.Compare(a.before.ID, b.before.ID))
	}).before
}

// takeFetched writes what has been fetched, and reports whether there was any.
func (k *keeper) takeFetched() (wrote bool, err error) {
	b := &k.backfiller
	for len(b.done) > 0 && err == nil {
		job := <-b.done
		b.running, job.tries = b.running-1, job.tries+1
		switch {
		case job.err == nil:
			wrote, err = true, k.fill(job)
		case errors.Is(job.err, ErrNoBackfill):
		case job.tries < fetchTries && !errors.Is(job.err, validate.ErrUnfetchable):
			job.due = time.Now().Add(fetchDelay * time.Duration(math.Pow(3, float64(job.tries))))
			b.waiting = append(b.waiting, job)
		default:
			k.log.Warn().Err(job.err).Stringer("stream", job.stream).Msg("missed trades were not fetched; history keeps its gap")
		}
	}
	return wrote, err
}

func (k *keeper) fill(job *fetchJob) error {
	epoch := strconv.FormatInt(time.Now().UnixNano(), 16)
	for _, o := range job.outages {
		had := slices.IndexFunc(job.trades, func(e event.Event) bool { return e.ID == o.before.ID })
		if k.series[o.series.name] != o.series || had < 0 && o.before.ID != job.earliest().ID {
			continue
		}
		whole, err := o.fill(job.trades[had+1:], epoch)
		if err == nil && whole {
			err = o.series.deleteGaps(o.from, o.to)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// deleteGaps spares those that the stream had itself, which may be about older trades or candles.
func (s *series) deleteGaps(from, to int64) error {
	list, ended := s.name.list(gapsList), []Position(nil)
	for e, err := range s.shelf.Scan(list, Position{Time: from + 1}, Position{Time: to + 1}, OldestFirst) {
		if err != nil {
			return err
		} else if e.Seq == 0 {
			ended = append(ended, e.Position)
		}
	}
	for _, at := range ended {
		if err := s.shelf.Delete(list, at); err != nil {
			return err
		}
	}
	return nil
}

func (s *series) encode(r *record.Record, seq uint64, epoch string) []byte {
	r.Channel = s.channel
	return withEpoch(new(codec.JSON).Append(nil, codec.NewLabel(s.name.stream(), s.name.isSimulated()), seq, r), epoch)
}

// noteTradesResumed takes a trade that is about to be written at that place, and opens an outage if it is the first after one.
func (s *series) noteTradesResumed(trade []byte, at Position) error {
	if !s.interrupted || s.channel.Name != market.Trades {
		return nil
	}
	last, err := newest(s.shelf, s.objects)
	s.interrupted = false
	s.outage = &outage{series: s, before: readTrade(last.Value), after: readTrade(trade), from: last.Time, to: s.gapsEnd}
	s.outage.fill = func(trades []event.Event, epoch string) (bool, error) {
		return s.fillTrades(trades, epoch, last.Time+1, at.Time-1)
	}
	return err
}

// fillTrades has each trade received at its own time, as far as that keeps it in order between the two bounds.
func (s *series) fillTrades(trades []event.Event, epoch string, earliest, latest int64) (bool, error) {
	if latest < earliest {
		return len(trades) == 0, nil
	}
	for i := range yield.All(trades) {
		e, seq := &trades[i], uint64(i+1)
		earliest = min(max(earliest, e.Time), latest)
		body := &record.Trade{Kind: event.Trade, ID: e.ID, Price: e.Price, Size: e.Size, Side: e.Side, Conditions: e.Conditions}
		object := s.encode(&record.Record{Body: body, Time: e.Time, Received: earliest, Flags: record.Backfill}, seq, epoch)
		if err := s.put(Entry{Position{earliest, seq}, object}); err != nil {
			return false, err
		}
	}
	return true, nil
}
