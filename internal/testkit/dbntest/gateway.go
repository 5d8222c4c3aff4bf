package dbntest

import (
	"bufio"
	"crypto/sha256"
	"fmt"
	"maps"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/testkit"
)

// Key is the one that a Gateway takes.
const Key = "db-0123456789abcdefghijklmnopqrs"

// Quirks are ways in which a gateway may behave.
type Quirks struct {
	// Down closes each connection at once.
	Down bool
	// NoReplay and NoStatuses end a session that asks for those.
	NoReplay, NoStatuses bool
}

// A Gateway serves a market that moves only when told to. It is safe for concurrent use.
type Gateway struct {
	t        testing.TB
	listener net.Listener

	mu       sync.Mutex
	dice     *rand.Rand
	quirks   Quirks
	listings map[string]*listing
	history  []happening
	sessions []*session
	requests []string
}

// Start lists the symbols, and serves them until the test ends.
func Start(t testing.TB, seed uint64, symbols ...string) *Gateway {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	g := &Gateway{t: t, listener: listener, dice: rand.New(rand.NewPCG(seed, 0)), listings: map[string]*listing{}}
	for i, symbol := range symbols {
		g.listings[symbol] = &listing{symbol: symbol, instrument: uint32(i + 1), books: map[int64]string{}}
		g.Move(symbol, 0)
	}
	var running sync.WaitGroup
	running.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			running.Go(func() { g.serve(conn) })
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		g.Behave(Quirks{Down: true})
		g.Drop()
		running.Wait()
	})
	return g
}

// Feed returns the start of a feed's table, which lacks its symbols.
func (g *Gateway) Feed(name string) string {
	return fmt.Sprintf("[[feed]]\nname = %q\nvenue = 'databento'\ndataset = 'XNAS.ITCH'\nkey = %q\nurl = 'tcp://%s'\n"+
		"backoff = {min = '5ms', max = '50ms'}\nbreaker = {open_for = '100ms', probation = '1ms'}\nbudget = {dials = '1000/s'}\n", name, Key, g.listener.Addr())
}

func (g *Gateway) locked(do func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	do()
}

// Behave replaces the gateway's quirks.
func (g *Gateway) Behave(q Quirks) { g.locked(func() { g.quirks = q }) }

// Drop closes every connection, with whatever it has yet to send.
func (g *Gateway) Drop() {
	g.locked(func() {
		for _, s := range g.sessions {
			_ = s.conn.Close()
			s.started = false
		}
	})
}

// AwaitSessions waits until so many have started.
func (g *Gateway) AwaitSessions(count int) {
	g.t.Helper()
	testkit.Eventually(g.t, "the gateway's sessions have started", func() bool {
		g.mu.Lock()
		defer g.mu.Unlock()
		return len(slices.DeleteFunc(slices.Clone(g.sessions), func(s *session) bool { return !s.started })) >= count
	})
}

// Requests returns the lines that have followed a login since the last call.
func (g *Gateway) Requests() (lines []string) {
	g.locked(func() { lines, g.requests = g.requests, nil })
	return lines
}

// Move makes one event, with so many trades of one stamp.
func (g *Gateway) Move(symbol string, trades int) {
	g.locked(func() { g.publish(g.listings[symbol].event(g.dice, trades)...) })
}

// Skip is Move, but sessions are only told that they were too slow for it.
func (g *Gateway) Skip(symbol string, trades int) {
	g.locked(func() {
		g.history = append(g.history, g.listings[symbol].event(g.dice, trades)...)
		for _, s := range g.sessions {
			if s.started {
				s.send(Error(7, "Skipped records after slow reading"))
			}
		}
	})
}

// Inject sends a record of mbo that is no part of the true market, and that no replay has.
func (g *Gateway) Inject(symbol string, c Change) {
	g.locked(func() {
		l := g.listings[symbol]
		c.Instrument, c.Time = l.instrument, l.time
		g.offer(happening{l, l.time, map[string][]byte{"mbo": c.MBO()}})
	})
}

// SetStatus publishes a status record's action.
func (g *Gateway) SetStatus(symbol string, action uint16) {
	g.locked(func() {
		l, now := g.listings[symbol], time.Now().UnixNano()
		g.publish(happening{l, now, map[string][]byte{"status": Status(l.instrument, now, action)}})
	})
}

// Book returns the true book after the event of that time, as fmt.Sprint gives bids and asks, or "".
func (g *Gateway) Book(symbol string, at time.Time) (book string) {
	g.locked(func() { book = g.listings[symbol].books[at.UnixNano()] })
	return book
}

// Latest returns the time of the symbol's last event, and its count of trades.
func (g *Gateway) Latest(symbol string) (at time.Time, trades int) {
	g.locked(func() { at, trades = time.Unix(0, g.listings[symbol].time), int(g.listings[symbol].trades) })
	return at, trades
}

func (g *Gateway) publish(happened ...happening) {
	g.history = append(g.history, happened...)
	for _, h := range happened {
		g.offer(h)
	}
}

func (g *Gateway) offer(h happening) {
	for _, s := range g.sessions {
		for schema, record := range h.records {
			if s.topics[topic{schema, h.listing}] && s.started {
				s.send(record)
			}
		}
	}
}

type topic struct {
	schema  string
	listing *listing
}

type session struct {
	conn    net.Conn
	out     chan []byte
	started bool
	// early are the subscriptions that wait for the start.
	early  []map[string]string
	topics map[topic]bool
}

// send takes nil to close the connection once the rest is out.
func (s *session) send(data []byte) {
	select {
	case s.out <- data:
	default:
		_ = s.conn.Close()
	}
}

func (g *Gateway) serve(conn net.Conn) {
	defer conn.Close()
	s := &session{conn: conn, out: make(chan []byte, 1<<13), topics: map[topic]bool{}}
	var down bool
	g.locked(func() { down, g.sessions = g.quirks.Down, append(g.sessions, s) })
	defer g.locked(func() {
		g.sessions = slices.DeleteFunc(g.sessions, func(other *session) bool { return other == s })
		close(s.out)
	})
	lines := bufio.NewScanner(conn)
	if down || !login(conn, lines) {
		return
	}
	go s.write()
	for lines.Scan() {
		g.locked(func() { g.answer(s, lines.Text()) })
	}
}

func (s *session) write() {
	defer s.conn.Close()
	for {
		data := System(0, "Heartbeat")
		select {
		case data = <-s.out:
		case <-time.After(5 * time.Second):
		}
		if data == nil {
			return
		}
		_, _ = s.conn.Write(data) // the reader meets any error
	}
}

func login(conn net.Conn, lines *bufio.Scanner) bool {
	challenge := strconv.FormatUint(rand.Uint64(), 36)
	fmt.Fprintf(conn, "lsg_version=0.9.0\ncram=%s\n", challenge)
	lines.Scan()
	asked := fieldsOf(lines.Text())
	if asked["auth"] != fmt.Sprintf("%x-%s", sha256.Sum256([]byte(challenge+"|"+Key)), Key[len(Key)-5:]) || asked["dataset"] != "XNAS.ITCH" {
		fmt.Fprint(conn, "success=0|error=Authentication failed.\n")
		return false
	}
	fmt.Fprint(conn, "success=1|session_id=7\n")
	return true
}

func fieldsOf(line string) map[string]string {
	fields := map[string]string{}
	for field := range strings.SplitSeq(line, "|") {
		key, value, _ := strings.Cut(field, "=")
		fields[key] = value
	}
	return fields
}

func (g *Gateway) answer(s *session, line string) {
	g.requests = append(g.requests, line)
	switch request := fieldsOf(line); {
	case request["start"] != "" && (s.started || request["snapshot"] != ""), request["snapshot"] != "" && request["schema"] != "mbo":
		g.t.Errorf("the gateway was sent %q, which it does not allow", line)
	case request["start_session"] != "":
		s.started = true
		s.send(Metadata(0xFFFF))
		for _, early := range s.early {
			g.subscribe(s, early)
		}
	case s.started:
		g.subscribe(s, request)
	default:
		s.early = append(s.early, request)
	}
}

func (g *Gateway) subscribe(s *session, request map[string]string) {
	schema, symbols := request["schema"], strings.Split(request["symbols"], ",")
	start, err := strconv.ParseInt(request["start"], 10, 64)
	switch {
	case schema == "status" && g.quirks.NoStatuses:
		s.send(Error(5, "The status schema is not supported for this dataset"))
		s.send(nil)
	case start > 0 && g.quirks.NoReplay:
		s.send(Error(5, "Invalid start time"))
		s.send(nil)
	case symbols[0] == "ALL_SYMBOLS":
		symbols = slices.Sorted(maps.Keys(g.listings))
	}
	var records []byte
	for i, symbol := range symbols {
		l := g.listings[symbol]
		if l == nil {
			s.send(Error(4, fmt.Sprintf("Failed to resolve symbol %d/%d: %s", i+1, len(symbols), symbol)))
			continue
		}
		records = append(records, Mapping(l.instrument, time.Now().UnixNano(), symbol)...)
		if request["snapshot"] == "1" {
			records = append(records, l.snapshot()...)
		}
		s.topics[topic{schema, l}] = true
	}
	if err == nil {
		for _, h := range g.history {
			if h.time >= start && slices.Contains(symbols, h.listing.symbol) {
				records = append(records, h.records[schema]...)
			}
		}
		records = append(records, System(3, "Finished "+schema+" replay")...)
	}
	s.send(append(records, System(1, "Subscription request succeeded")...))
}
