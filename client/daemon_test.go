package client

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/testkit/daemontest"
	"github.com/tickd/tickd/market"
)

// The simulator keeps real time, so its rate must be one that a busy machine can follow under -race.
const simulator = `[[feed]]
	name = "sim"
	venue = "sim"
	symbols = ["BTC-USD"]
	channels = ["trades", "book"]
	sim = {rate = 40}`

const simulatedBook = "sim:book:BTC-USD"

func levels(book *market.Book) string {
	return fmt.Sprint(slices.Collect(book.Bids.All()), slices.Collect(book.Asks.All()))
}

func TestEveryTradeComesOnceAndInOrderWhereverTheConnectionIsCut(t *testing.T) {
	d, venue := startBinance(t, "")
	p := startProxy(t, d.Public)
	c := call(t, Options{}, p.address)
	c.expect("subscribed waiting")

	// Each round's trades outweigh what a connection may bring, so resumes are cut too.
	random, want, cuts := rand.New(rand.NewPCG(1, 2)), 1, 0
	for last := 600; last <= 3000; last += 600 {
		p.allowance.Store(100)
		p.cut()
		trade(t, d, venue, last-599, last)
		for want <= last {
			switch m := c.next(); {
			case m.Type == "error":
				cuts++
				p.allowance.Store(random.Int64N(70_000))
				if got := c.State("x:trades:BTC-USDT"); got != market.Stale {
					t.Fatalf("state after a cut = %s, want stale", got)
				}
			case m.Type == "trade" && m.ID == fmt.Sprint(want):
				if want++; want == last-300 {
					c.disconnect(errors.New("the rest of a frame is dropped"))
				}
			case m.Type != "status" && m.Type != "subscribed" && m.Type != "heartbeat":
				t.Fatalf("got %s, want trade %d", c.Raw(), want)
			}
		}
	}
	if cuts < 5 {
		t.Errorf("got %d cuts, want at least 5", cuts)
	}
}

func TestBookEqualsTheDaemonsAcrossCuts(t *testing.T) {
	d := daemontest.Start(t, simulator)
	p := startProxy(t, d.Public)
	c := call(t, Options{}, p.address)
	for c.State(simulatedBook) != market.Live {
		c.next()
	}
	// follower is a caller's own book, which it drops when told that the stream is stale.
	follower := c.Book(simulatedBook).Clone()
	for cuts, updates := 0, 0; cuts < 25 || updates < 100; cuts++ {
		p.cut()
		fresh := d.Subscribe(simulatedBook)
		snapshot := fresh.Expect("snapshot")[0]
		fresh.Socket.Close()
		want := market.NewBook()
		want.Apply(snapshot.Bids, snapshot.Asks)

		for reconnected, seq := false, uint64(0); !reconnected || seq < snapshot.Seq; {
			m := c.next()
			if m.Type == "reset" {
				t.Fatalf("got %s, want every stream resumed", c.Raw())
			} else if m.Stream != simulatedBook {
				continue
			}
			if seq = m.Seq; m.Snapshot || m.State == market.Stale {
				follower, reconnected = market.NewBook(), reconnected || m.Snapshot
			}
			if follower.Apply(m.Bids, m.Asks); m.Type == "book" && !m.Snapshot {
				updates++
			}
			if seq != snapshot.Seq || m.Type != "book" {
				continue
			}
			if got := levels(c.Book(simulatedBook)); got != levels(want) || got != levels(follower) {
				t.Fatalf("at seq %d got\n%s\nand from the messages\n%s\nwant\n%s", seq, got, levels(follower), levels(want))
			}
		}
	}
}

func TestTooShortAHistoryGivesAReset(t *testing.T) {
	d, venue := startBinance(t, `history = "1KiB"`)
	p := startProxy(t, d.Public)
	c := call(t, Options{}, p.address)
	c.expect("subscribed waiting")
	trade(t, d, venue, 1, 1)
	c.expect("t1 live")
	p.cut()
	c.expect("!error !stale")
	trade(t, d, venue, 2, 1000)
	c.expect("subscribed reset")
	if got := c.State("x:trades:BTC-USDT"); got != market.Waiting {
		t.Errorf("state after a reset = %s, want waiting", got)
	}
	c.expect("t1000 live")
	p.cut()
	c.expect("!error !stale subscribed live")
}

func TestAnotherDaemonInPlaceOfTheFirstGivesAReset(t *testing.T) {
	first, venue := startBinance(t, "")
	second, _ := startBinance(t, "")
	c := call(t, Options{}, first.Public, second.Public)
	c.expect("subscribed waiting")
	trade(t, first, venue, 1, 1)
	c.expect("t1 live")
	if err := first.Stop(); err != nil {
		t.Fatal(err)
	}
	m := c.next()
	for m.Type != "error" {
		m = c.next()
	}
	if !strings.Contains(m.Text, "(1001)") {
		t.Errorf("got %q, want the close code 1001", m.Text)
	}
	c.expect("!stale subscribed reset waiting")
}

func TestStreamThatTheNextNodeDoesNotKnowYetIsAskedForAgain(t *testing.T) {
	t.Parallel()
	busy := strings.Replace(simulator, `name = "sim"`, `name = "busy"`, 1) + "\n"
	for title, others := range map[string][]string{"alone": nil, "among others": {"busy:trades:*", "no:trades:such"}} {
		t.Run(title, func(t *testing.T) {
			t.Parallel()
			first, second := daemontest.Start(t, busy+simulator), daemontest.Start(t, busy)
			c := call(t, Options{Streams: append(others, "SIM:book:btc/usd")}, first.Public, second.Public)
			for c.State(simulatedBook) != market.Live {
				c.next()
			}
			if err := first.Stop(); err != nil {
				t.Fatal(err)
			}
			for c.next().Code != "unknown_stream" {
			}
			if got := c.State(simulatedBook); got != market.Stale {
				t.Errorf("state while it is missing = %s, want stale", got)
			}

			second.Save(busy + simulator)
			m := c.next()
			for ; m.Stream != simulatedBook; m = c.next() {
				if m.Code == Disconnected {
					t.Fatalf("got %s, want the connection kept", c.Raw())
				}
			}
			if m.Type != "reset" {
				t.Errorf("got %s, want the reset that answers a position in another epoch", c.Raw())
			}
			for c.State(simulatedBook) != market.Live {
				c.next()
			}
		})
	}
}

func TestModeLatestStartsAgainWithTheTopOfTheBook(t *testing.T) {
	p := startProxy(t, daemontest.Start(t, simulator).Public)
	c := call(t, Options{Streams: []string{"SIM:book:btc/usd"}, Mode: Latest, Depth: 3, Interval: 20 * time.Millisecond}, p.address)
	for c.State(simulatedBook) != market.Live {
		c.next()
	}
	c.expect("snapshot snapshot snapshot")
	p.cut()
	for c.State(simulatedBook) == market.Live {
		c.next()
	}
	c.expect("!stale subscribed snapshot live snapshot")
	if book := c.Book(simulatedBook); book.Bids.Len() != 3 || book.Asks.Len() != 3 {
		t.Errorf("got %s, want 3 levels a side", levels(book))
	}
}

func TestPingsAreAnsweredInProtobufToo(t *testing.T) {
	t.Parallel()
	c := call(t, Options{Protobuf: true, MaxLag: 400 * time.Millisecond}, daemontest.Start(t, simulator).Public)
	for c.State(simulatedBook) != market.Live {
		c.next()
	}
	time.Sleep(2 * c.options.MaxLag) // the caller is slow
	for _, code := range []string{Behind, CaughtUp} {
		for m := c.next(); m.Code != code; m = c.next() {
			if m.ID == pingID {
				t.Fatalf("got %s, want the answers to pings kept from the caller", c.Raw())
			}
		}
	}
}

func TestTenThousandStreamsResume(t *testing.T) {
	const streams = 10_000
	var symbols []string
	for i := range streams {
		symbols = append(symbols, fmt.Sprintf(`"S%d-USD"`, i))
	}
	p := startProxy(t, daemontest.Start(t, `[[feed]]
		name = "sim"
		venue = "sim"
		channels = ["trades"]
		sim = {rate = 0.001}
		symbols = [`+strings.Join(symbols, ",")+"]").Public)
	c := call(t, Options{}, p.address)
	awaitEveryStatus := func(code string) {
		for told := map[string]bool{}; len(told) < streams; {
			if m := c.next(); m.Type == "reset" {
				t.Fatalf("got %s, want every stream resumed", c.Raw())
			} else if m.Type == "status" && m.Code == code {
				told[m.Stream] = true
			}
		}
	}
	awaitEveryStatus("")
	p.cut()
	awaitEveryStatus(Disconnected)
	awaitEveryStatus("")
}

func TestUnknownStreamsEndTheClientOnlyIfNoneExists(t *testing.T) {
	d, _ := startBinance(t, "")
	call(t, Options{Streams: []string{"x:trade:BTC-USDT", "x:trades:BTC-USDT"}}, d.Public).expect("error subscribed waiting")
	for want, options := range map[string]Options{
		"did you mean x:trades:BTC-USDT?": {Streams: []string{"x:trade:BTC-USDT", "X:trade:BTC-USDT", "x:trade:btc/usdt"}},
		"depth must be":                   {Mode: Latest, Depth: 1e6},
	} {
		if err := call(t, options, d.Public).end(); !errors.Is(err, ErrRefused) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a refusal with %q", err, want)
		}
	}
}
