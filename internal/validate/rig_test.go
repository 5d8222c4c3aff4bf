package validate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

// A rig drives a validator with one symbol, X, and keeps its output as short words.
type rig struct {
	t *testing.T
	*Validator
	description frame.Description
	clock       int64
	said        []string
	rejects     []Reject
	// hears, if set, is the only channel whose records are kept.
	hears market.Channel
}

func newRig(t *testing.T, rules venue.Rules, channels ...market.Channel) *rig {
	r := &rig{t: t, clock: time.Date(2026, 1, 5, 0, 0, 0, 0, time.UTC).UnixNano()}
	r.Validator = New(frame.NewDemands(), func(reject Reject) { r.rejects = append(r.rejects, reject) })
	r.description = frame.Description{
		Name: "f", Venue: &venue.Venue{Spell: venue.Unchanged, Rules: rules}, Symbols: []string{"X"}, Channels: channels,
		QuietAfter: time.Minute, MaxLag: 10 * time.Second,
	}
	r.redescribe(func(*frame.Description) {})
	r.connect(1)
	r.said = nil
	return r
}

func (r *rig) redescribe(change func(*frame.Description)) {
	change(&r.description)
	r.put(frame.Described, 0, frame.Detail{Description: new(r.description)})
}

func (r *rig) check(frame frame.Frame, events []event.Event, unreadable error) {
	var out record.List
	frame.Time = r.clock
	for i := range events {
		events[i].Received = r.clock
	}
	r.Check(&out, &frame, events, unreadable)
	for _, e := range out.Records {
		if r.hears == "" || e.Channel.Name == r.hears {
			r.said = append(r.said, word(e))
		}
	}
}

func (r *rig) put(kind frame.Kind, conn uint32, detail frame.Detail) {
	r.check(frame.Frame{Kind: kind, Conn: conn, Detail: &detail}, nil, nil)
}

func (r *rig) connect(conn uint32) {
	r.put(frame.Opened, conn, frame.Detail{})
	r.put(frame.Subscribed, conn, frame.Detail{Topics: r.description.Topics()})
}

func (r *rig) drop(conn uint32) {
	r.put(frame.Dropped, conn, frame.Detail{Reason: "lost", Topics: r.description.Topics()})
}

func (r *rig) send(conn uint32, events ...event.Event) {
	r.check(frame.Frame{Kind: frame.Data, Conn: conn}, events, nil)
}

func (r *rig) reply(conn uint32, e event.Event) {
	r.check(frame.Frame{Kind: frame.Reply, Conn: conn}, []event.Event{e}, nil)
}

// garble sends what may have been data.
func (r *rig) garble(conn uint32) { r.junk(conn, `{"p":`) }

func (r *rig) junk(conn uint32, text string) {
	unreadable := venue.ErrStray
	if strings.HasPrefix(text, "{") {
		unreadable = errors.New("cut short")
	}
	r.check(frame.Frame{Kind: frame.Data, Conn: conn, Data: []byte(text)}, nil, unreadable)
}

func (r *rig) trades(conn uint32, ids ...uint64) {
	for _, id := range ids {
		r.send(conn, trade(id, "100"))
	}
}

func (r *rig) wait(span time.Duration) {
	for ; span > 0; span -= frame.TickEvery {
		r.clock += int64(frame.TickEvery)
		r.check(frame.Frame{Kind: frame.Tick}, nil, nil)
	}
}

// expect compares all that was said since the last call.
func (r *rig) expect(want string) {
	r.t.Helper()
	if got := strings.Join(r.said, " "); got != want {
		r.t.Errorf("subscribers were told\n got: %s\nwant: %s", got, want)
	}
	r.said = nil
}

func (r *rig) expectDemands(want ...frame.Demand) {
	r.t.Helper()
	got := r.demands.Take() // a set, in no order
	if len(got) != len(want) || slices.ContainsFunc(want, func(d frame.Demand) bool { return !slices.Contains(got, d) }) {
		r.t.Errorf("demands = %v, want %v", got, want)
	}
}

func word(e record.Record) string {
	var text string
	switch body := e.Body.(type) {
	case *record.Status:
		text = string(body.State)
	case *record.Gap:
		if text = fmt.Sprintf("gap(%d)", body.Missed); body.Start != 0 {
			text = candlesWord(body)
		}
	case *record.Trade:
		text = map[event.Kind]string{event.Trade: "t", event.Cancel: "cancel"}[body.Kind] + body.ID
	case *record.Quote:
		text = fmt.Sprintf("q%v/%v", body.Bid.Price, body.Ask.Price)
	case *record.Candle:
		text = candleWord(body)
	case record.Figures:
		text = "f" + cmp.Or(body[0].Decimal, body[min(1, len(body)-1)].Decimal).String()
		if e.Channel.Name == market.Funding && body[2].Given {
			text += fmt.Sprint("/", body[2].Whole)
		}
	case record.Snapshot:
		text = "snapshot[" + spell(slices.Collect(body.Bids.All())) + "|" + spell(slices.Collect(body.Asks.All())) + "]"
	case *record.Update:
		text = "update[" + spell(body.Bids) + "|" + spell(body.Asks) + "]"
	}
	for i, name := range []string{"+crossed", "+jump", "+partial", "+late", "+backfill"} {
		if e.Flags&(1<<i) != 0 {
			text += name
		}
	}
	if e.Symbol != "X" {
		text = e.Symbol + ":" + text
	}
	return text
}

func spell(levels []market.Level) string {
	var parts []string
	for _, level := range levels {
		parts = append(parts, level.Price.String()+"x"+level.Size.String())
	}
	return strings.Join(parts, ",")
}

func decimal(text string) market.Decimal {
	d, err := market.ParseDecimal(text)
	if err != nil {
		panic(err)
	}
	return d
}

func trade(id uint64, price string) event.Event {
	return event.Event{
		Kind: event.Trade, Channel: market.Trades, Symbol: "X", ID: strconv.FormatUint(id, 10),
		Serial: event.Serial{Last: id, Count: 1}, Price: decimal(price), Size: decimal("1"),
	}
}

// quote is unsequenced if seq is 0.
func quote(seq uint64, bid, ask string) event.Event {
	return event.Event{
		Kind: event.Quote, Channel: market.Quotes, Symbol: "X", Sequenced: seq > 0, Seq: seq,
		Bid: market.Level{Price: decimal(bid), Size: decimal("1")}, Ask: market.Level{Price: decimal(ask), Size: decimal("1")},
	}
}

// update takes sides such as "100x1,99x2|101x1". It is unsequenced if seq is 0.
func update(prev, seq uint64, sides string) event.Event {
	read := func(side string) (levels []market.Level) {
		for level := range strings.FieldsFuncSeq(side, func(r rune) bool { return r == ',' }) {
			price, size, _ := strings.Cut(level, "x")
			levels = append(levels, market.Level{Price: decimal(price), Size: decimal(size)})
		}
		return levels
	}
	bids, asks, _ := strings.Cut(sides, "|")
	return event.Event{Kind: event.Book, Channel: market.Books, Symbol: "X", Sequenced: seq > 0, Prev: prev, Seq: seq, Bids: read(bids), Asks: read(asks)}
}

func snapshot(seq uint64, sides string) event.Event {
	e := update(0, seq, sides)
	e.Snapshot = true
	return e
}

// at stamps an event with a venue time, in seconds.
func at(second int64, e event.Event) event.Event {
	e.Time = time.Date(2026, 1, 5, 0, 0, 0, 0, time.UTC).UnixNano() + second*int64(time.Second)
	return e
}

func (r *rig) resync(conn uint32) frame.Demand {
	topic := venue.Topic{Channel: market.Books, Symbol: "X"}
	if r.description.Venue.Rules.RESTSnapshots {
		return frame.Demand{Conn: conn, Fetch: venue.Fetch{Kind: venue.Snapshot, Topic: topic}}
	}
	return frame.Demand{Conn: conn, Resubscribe: topic}
}
