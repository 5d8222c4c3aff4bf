package simulator

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/testkit"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/sim"
	"github.com/tickd/tickd/market"
)

const patience = 30 * time.Second

func serve(t *testing.T, settings Options) (e *Exchange, stop func()) {
	t.Helper()
	e, err := Listen(settings)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := e.Serve(ctx); !errors.Is(err, context.Canceled) {
			t.Errorf("Serve = %v, want %v", err, context.Canceled)
		}
	}()
	stop = func() { cancel(); <-done }
	t.Cleanup(stop)
	return e, stop
}

type client struct {
	*websocket.Conn
	t *testing.T
}

// dial waits out an outage.
func dial(t *testing.T, e *Exchange) client {
	t.Helper()
	var socket *websocket.Conn
	testkit.Eventually(t, "the exchange accepts a dial", func() bool {
		socket, _, _ = new(websocket.Dialer).Dial(e.URL(), nil)
		return socket != nil
	})
	t.Cleanup(func() { socket.Close() })
	_ = socket.SetReadDeadline(time.Now().Add(patience))
	return client{socket, t}
}

func topics(channel market.Channel, symbols ...string) (all []venue.Topic) {
	for _, symbol := range symbols {
		all = append(all, venue.Topic{Channel: channel, Symbol: symbol})
	}
	return all
}

func (c client) send(request []byte) {
	_ = c.WriteMessage(websocket.TextMessage, request) // a failure shows in the next read
}

func (c client) subscribe(channel market.Channel, symbols ...string) {
	c.send(sim.Venue.NewProtocol(venue.Options{}).Subscribe(1, topics(channel, symbols...)))
}

func (c client) next() (event.Event, error) {
	for {
		_, frame, err := c.ReadMessage()
		if err != nil {
			return event.Event{}, err
		}
		if events := decode(c.t, frame); len(events) > 0 {
			return events[0], nil
		}
	}
}

func (c client) mustNext() event.Event {
	c.t.Helper()
	e, err := c.next()
	if err != nil {
		c.t.Fatal(err)
	}
	return e
}

func decode(t *testing.T, frame []byte) []event.Event {
	t.Helper()
	var list event.List
	if err := sim.Venue.NewDecoder(venue.Options{}).Decode(&list, frame, ""); err != nil {
		t.Fatalf("%s: %v", frame, err)
	}
	return list.Events
}

func TestTradesQuotesAndBookAgree(t *testing.T) {
	now := time.Now()
	for _, symbol := range []string{"BTC-USD", "ETH-BTC", "JPY-BTC", "BTC-JPY", `"币"-X`} {
		in, book := newInstrument(symbol), market.NewBook()
		last := decode(t, in.snapshotFrame(now))[0]
		book.Apply(last.Bids, last.Asks)
		for id := uint64(1); id <= 1000; id++ {
			in.step()
			trade, update, quote := decode(t, in.tradeFrame(now))[0], decode(t, in.updateFrame(now))[0], decode(t, in.quoteFrame(now))[0]
			touch, _ := map[market.Side]*market.Ladder{market.Buy: book.Asks, market.Sell: book.Bids}[trade.Side].Best()
			if trade.Symbol != symbol || trade.Serial.Last != id || trade.Price != touch.Price || trade.Size.Sign() <= 0 || trade.Size.Cmp(touch.Size) > 0 {
				t.Fatalf("got %s, want trade %d of %s within %v", in.tradeFrame(now), id, symbol, touch)
			}
			book.Apply(update.Bids, update.Asks)
			bid, _ := book.Bids.Best()
			ask, _ := book.Asks.Best()
			if update.Prev != last.Seq || quote.Seq != update.Seq || quote.Bid != bid || quote.Ask != ask || bid.Price.Cmp(ask.Price) >= 0 {
				t.Fatalf("got %s, want seq %d with %v below %v", in.quoteFrame(now), last.Seq+1, bid, ask)
			}
			last = update
		}
		got, want := slices.Concat(slices.Collect(book.Bids.All()), slices.Collect(book.Asks.All())), decode(t, in.snapshotFrame(now))[0]
		if len(got) != 2*depth || !slices.Equal(got, slices.Concat(want.Bids, want.Asks)) {
			t.Errorf("book from updates = %v, want %s", got, in.snapshotFrame(now))
		}
	}
}

func TestEachSymbolTradesAtTheRate(t *testing.T) {
	f, due := newFloor(), 0.0
	for i := range 10_000 {
		f.list(fmt.Sprintf("C%d-USD", i))
	}
	for range 3 * 64 {
		due = f.catchUp(due, 1.0/64, time.Time{})
	}
	for symbol, l := range f.bySymbol {
		if got := l.tradeID - f.idBase; got != 3 {
			t.Fatalf("trades of %s = %d, want 3", symbol, got)
		}
	}
}

func TestIDsStartShortAndThenWellPastThoseSpent(t *testing.T) {
	for spent, want := range map[int64]int64{0: 0, 1: idBlock, idBlock - 1: 2 * idBlock, idBlock + 7: 2 * idBlock} {
		var history idHistory
		history.note(spent)
		history.note(0)
		if got := history.base(); got != want {
			t.Errorf("base after id %d = %d, want %d", spent, got, want)
		}
	}
}

func TestConnectionsShareOneMarket(t *testing.T) {
	e, _ := serve(t, Options{Rate: 500})
	first, second := dial(t, e), dial(t, e)
	first.subscribe(market.Trades, "BTC-USD")
	got := first.mustNext()
	second.subscribe(market.Trades, "BTC-USD")
	want := second.mustNext()
	for got.Serial.Last < want.Serial.Last {
		got = first.mustNext()
	}
	if got.ID != want.ID || got.Price != want.Price || got.Size != want.Size || got.Time != want.Time {
		t.Errorf("one connection got %+v, want %+v as on the other", got, want)
	}
}

func TestMarketGoesOnDuringAnOutage(t *testing.T) {
	e, _ := serve(t, Options{Rate: 500, DropEvery: 100 * time.Millisecond, DropFor: 100 * time.Millisecond})
	var last uint64
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		c, before := dial(t, e), last
		c.subscribe(market.Trades, "BTC-USD")
		for trade, err := c.next(); err == nil; trade, err = c.next() {
			if last > 0 && trade.Serial.Last != last+1 {
				if last != before || trade.Serial.Last <= last {
					t.Errorf("trade %d follows %d, want ids to skip ahead only between connections", trade.Serial.Last, last)
				}
				return
			}
			last = trade.Serial.Last
		}
	}
	t.Errorf("ids ran unbroken to %d, want a gap", last)
}

func TestOutageRefusesUpgrades(t *testing.T) {
	e, _ := serve(t, Options{})
	e.floor.suspend()
	_, reply, err := new(websocket.Dialer).Dial(e.URL(), nil)
	if reply == nil || reply.StatusCode != http.StatusServiceUnavailable {
		t.Errorf("dial = %v, %v; want status 503", reply, err)
	}
}

func TestStuckConnectionHoldsUpNeitherOthersNorTheStop(t *testing.T) {
	e, stop := serve(t, Options{Rate: 100})
	stuck, reader := dial(t, e), dial(t, e)
	// These snapshots are more than the sockets' buffers hold.
	stuck.subscribe(market.Books, slices.Repeat([]string{"BTC-USD"}, 8000)...)
	stuck.mustNext()
	reader.subscribe(market.Books, "BTC-USD")
	last := reader.mustNext()
	for range 10 {
		update := reader.mustNext()
		if update.Prev != last.Seq {
			t.Fatalf("update follows %d, want %d", update.Prev, last.Seq)
		}
		last = update
	}
	stop()
	if got := len(e.floor.members); got != 0 {
		t.Errorf("connections after Serve = %d, want 0", got)
	}
}

func TestRequestsAreAnsweredAndUnsubscribingStopsData(t *testing.T) {
	e, _ := serve(t, Options{Rate: 1000})
	c, p := dial(t, e), sim.Venue.NewProtocol(venue.Options{})
	c.subscribe(market.Trades, "BTC-USD")
	c.mustNext()
	c.send(p.Unsubscribe(2, topics(market.Trades, "BTC-USD")))
	c.send(p.Subscribe(3, topics("candles", "BTC-USD")))
	var got []venue.Notice
	for len(got) < 2 {
		_, frame, err := c.ReadMessage()
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, p.Read(frame)...)
	}
	if got[0].Kind != venue.Accepted || got[0].Request != 2 || got[1].Kind != venue.Refused || got[1].Request != 3 {
		t.Errorf("answers = %+v, want 2 accepted and 3 refused", got)
	}
	c.subscribe(market.Trades, "ETH-USD")
	for range 10 {
		if got := c.mustNext().Symbol; got != "ETH-USD" {
			t.Fatalf("got a trade of %s, want only ETH-USD", got)
		}
	}
}
