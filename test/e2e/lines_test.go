package e2e

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/testkit/daemontest"
	"github.com/tickd/tickd/internal/testkit/venuetest"
	"github.com/tickd/tickd/market"
)

// A tape sends the same steady flow of trades down the lines that it is given.
type tape struct {
	mu    sync.Mutex
	lines []*venuetest.Conn
	sent  int
	// read is how far the subscriber has come.
	read int
}

// startTape begins with the lines, and takes in each connection that join returns.
func startTape(t *testing.T, d dialect, join func() (*venuetest.Conn, bool), lines ...*venuetest.Conn) *tape {
	p := &tape{lines: lines}
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() {
		for ; t.Context().Err() == nil; time.Sleep(2 * time.Millisecond) {
			p.mu.Lock()
			if line, ok := join(); ok {
				p.lines = append(p.lines, line)
			}
			p.sent++
			for _, line := range p.lines {
				line.Send(d.tradeOf(0, p.sent))
			}
			p.mu.Unlock()
		}
	})
	return p
}

// runOn moves the flow to these lines, if any are given, and checks that the subscriber gets nothing
// but each trade, up to a few of those that only they carried.
func (p *tape) runOn(s *daemontest.Subscriber, lines ...*venuetest.Conn) {
	p.mu.Lock()
	if lines != nil {
		p.lines = lines
	}
	last := p.sent + 2
	p.mu.Unlock()
	for p.read < last {
		p.read++
		if s.Expect("t" + strconv.Itoa(p.read)); p.read == 1 {
			s.Expect("live")
		}
	}
}

func TestTwoLinesDroppedInTurnLoseNothing(t *testing.T) {
	atEach(t, []dialect{binanceDialect, bybit}, func(t *testing.T, d dialect) {
		b := d.open(t, "trades", "lines = 2", `budget = {dials = "1000/s"}`, `breaker = {failures = 1000, probation = "1ms"}`)
		older, newer := b.conn, subscribed(b.venue)
		flow := startTape(t, d, func() (*venuetest.Conn, bool) { return nil, false }, older, newer)
		for range 100 {
			flow.runOn(b.Subscriber, older, newer)
			flow.runOn(b.Subscriber, newer) // the older goes silent first, which shows that the newer has been heard
			older.Drop()
			older, newer = newer, subscribed(b.venue)
		}
		flow.runOn(b.Subscriber, older, newer)
		equal(t, "dials", b.venue.Dials(), 102)
	})
}

// doubtShows is longer than a doubt about a silent stream takes to make it stale.
const doubtShows = 2500 * time.Millisecond

func TestRotationChangesNoStatus(t *testing.T) {
	t.Parallel()
	var running sync.WaitGroup
	for name, test := range map[string]func(*testing.T){
		"trades at max_age":           func(t *testing.T) { rotateTrades(t, `max_age = "3s"`) },
		"trades on a shutdown notice": func(t *testing.T) { rotateTrades(t, `max_age = "24h"`, serverShutdown) },
		"silent binance":              func(t *testing.T) { rotateInSilence(t, silentBinance) },
		"silent okx":                  func(t *testing.T) { rotateInSilence(t, silentOKX) },
		"silent kraken":               func(t *testing.T) { rotateInSilence(t, silentKraken) },
	} {
		running.Go(func() { t.Run(name, test) })
	}
	running.Wait()
}

const serverShutdown = `{"stream":"!serverShutdown","data":{"e":"serverShutdown","E":1798200000000}}`

func rotateTrades(t *testing.T, maxAge string, notice ...string) {
	b := binanceDialect.open(t, "trades", maxAge)
	flow := startTape(t, binanceDialect, func() (*venuetest.Conn, bool) { return b.venue.AcceptWithin(0) }, b.conn)
	flow.runOn(b.Subscriber)
	b.conn.Send(notice...)
	b.conn.AwaitClose()
	for closed := time.Now(); time.Since(closed) < doubtShows; {
		flow.runOn(b.Subscriber)
	}
}

// A silentMarket has one quote and one book, which never change.
type silentMarket struct {
	dialect
	maxAge string
	// onSubscribing is sent for a request that has the word; once and notice only on the first connection.
	onSubscribing map[string]string
	once, notice  []string
}

var (
	silentBinance = silentMarket{
		dialect: binanceDialect, maxAge: "24h",
		once: []string{venuetest.BinanceQuote("S0USD", 1, "100", "1", "101", "1")}, notice: []string{serverShutdown},
	}
	silentOKX = silentMarket{
		dialect: okx, maxAge: "0s", notice: []string{`{"event":"notice","code":"64008","msg":"upgrade"}`},
		onSubscribing: map[string]string{
			"books":   numberedBook(okx, -1, 10, 100),
			"bbo-tbt": `{"arg":{"channel":"bbo-tbt","instId":"S0-USD"},"data":[{"asks":[],"bids":[["100","1","0","1"]],"seqId":10}]}`,
		},
	}
	silentKraken = silentMarket{
		dialect: kraken, maxAge: "4s",
		onSubscribing: map[string]string{
			"book":   krakenBook(0, "snapshot", [][2]int{{100, 1}}, 100),
			"ticker": `{"channel":"ticker","type":"snapshot","data":[{"symbol":"S0/USD","bid":100.0,"bid_qty":1.0,"ask":0,"ask_qty":0}]}`,
		},
	}
)

func rotateInSilence(t *testing.T, m silentMarket) {
	v := venuetest.Start(t)
	v.HandleREST(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, venuetest.BinanceSnapshot(1, bidsFrom(100, 1, "1"), nil))
	})
	v.Respond(func(request string) []string {
		if request == m.ping {
			return []string{m.pong}
		}
		frames := m.accepts(callOf(request))
		for word, frame := range m.onSubscribing {
			if strings.Contains(request, word) {
				frames = append(frames, frame)
			}
		}
		return frames
	})
	d := daemontest.Start(t, m.feed(v, 1, fmt.Sprintf("max_age = %q", m.maxAge), `channels = ["quotes", "book"]`))
	old, s := subscribed(v), d.Subscribe("x:*:S0-USD")
	old.Send(m.once...)
	awaitStates(s, market.Live, 2)
	old.Send(m.notice...)
	old.AwaitClose()
	time.Sleep(doubtShows)

	s.Send(`{"op":"unsubscribe","streams":["x:*:S0-USD"]}`)
	for _, message := range s.Until("unsubscribed") {
		if message.Type == "status" {
			t.Errorf("got %+v, want no change of status", message)
		}
	}
}
