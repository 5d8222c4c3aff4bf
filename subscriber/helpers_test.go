package subscriber

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gorilla/websocket"
	"github.com/rs/zerolog"

	"github.com/tickd/tickd/broadcast"
	"github.com/tickd/tickd/internal/channel"
	"github.com/tickd/tickd/internal/config"
	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/protobuf"
	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/internal/testkit"
	"github.com/tickd/tickd/market"
	"github.com/tickd/tickd/supervise"
)

const (
	trades   = "x:trades:A"
	book     = "x:book:A"
	patience = 40 * time.Second
)

// A transport is what lies between a test's clients and the server.
type transport string

const (
	plain     transport = "plain"
	encrypted transport = "tls"
	unwrapped transport = "unwrapped" // without Server.Listener: the path of systems other than Linux
	inMemory  transport = "pipe"      // for fake time
)

func overEachTransport(t *testing.T, test func(*testing.T, transport)) {
	for _, over := range []transport{plain, encrypted, unwrapped} {
		t.Run(string(over), func(t *testing.T) { test(t, over) })
	}
}

// A rig is a running server whose feed x has live trades, at seq 1, and a waiting book.
type rig struct {
	*Server
	t               testing.TB
	url             string
	dialer          websocket.Dialer
	feed            *record.Feed
	stopSubscribers func()
}

func newRig(t testing.TB, over transport, settings config.Server) *rig {
	r := &rig{Server: New(broadcast.NewHub(broadcast.Options{}), settings, zerolog.Nop()), t: t, feed: &record.Feed{Name: "x", History: 16 << 20}}
	r.publish(status(market.Trades, market.Waiting), trade(), status(market.Trades, market.Live), status(market.Books, market.Waiting))
	run(t, r.Writers())
	r.stopSubscribers = run(t, r.Subscribers())
	testkit.Eventually(t, "the supervisor runs", func() bool {
		return r.children.Start(supervise.Func(func(context.Context) error { return nil })) == nil
	})
	if over == inMemory {
		r.servePipes()
		return r
	}
	web := httptest.NewUnstartedServer(r.Handler())
	if over != unwrapped {
		web.Listener = r.Listener(web.Listener)
	}
	if over == encrypted {
		web.StartTLS()
		r.dialer.TLSClientConfig = web.Client().Transport.(*http.Transport).TLSClientConfig
	} else {
		web.Start()
	}
	t.Cleanup(web.Close)
	r.url = web.URL
	return r
}

func (r *rig) servePipes() {
	pipes := &pipeListener{conns: make(chan net.Conn)}
	web := &http.Server{Handler: r.Handler()}
	go func() { _ = web.Serve(r.Listener(pipes)) }()
	r.t.Cleanup(func() { web.Close() })
	r.url = "http://localhost"
	r.dialer.NetDial = func(string, string) (net.Conn, error) {
		near, far := net.Pipe()
		pipes.conns <- far
		return near, nil
	}
}

type pipeListener struct{ conns chan net.Conn }

func (l *pipeListener) Accept() (net.Conn, error) {
	if conn, open := <-l.conns; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (l *pipeListener) Close() error   { close(l.conns); return nil }
func (l *pipeListener) Addr() net.Addr { return &net.UnixAddr{} }

func run(t testing.TB, service supervise.Service) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		if err := service.Serve(ctx); err != nil {
			t.Errorf("Serve = %v, want nil", err)
		}
	})
	stop = func() { cancel(); running.Wait() }
	t.Cleanup(stop)
	return stop
}

func recordOn(name market.Channel, body record.Body) record.Record {
	r := record.Record{Body: body, Channel: channel.Named(name), Symbol: "A"}
	if name == market.Books {
		r.Slot = 1
	}
	return r
}

func status(name market.Channel, state market.State) record.Record {
	return recordOn(name, &record.Status{State: state})
}

func trade() record.Record { return recordOn(market.Trades, &record.Trade{Kind: event.Trade}) }

func (r *rig) publish(records ...record.Record) {
	r.hub.Publish(&record.Batch{Feed: r.feed, Records: records, Arrived: time.Now()})
}

// publishTrades sends trades of about 4 KB each, so that few fill a socket.
func (r *rig) publishTrades(count int) {
	large := recordOn(market.Trades, &record.Trade{Kind: event.Trade, ID: strings.Repeat("7", 4000)})
	r.publish(slices.Repeat([]record.Record{large}, count)...)
}

// publishBook sends a snapshot of about 54 bytes a level.
func (r *rig) publishBook(depth int) {
	book := market.NewBook()
	size, _ := market.ParseDecimal("1234567890123456789.1234567890123456789")
	for i := range depth {
		price, _ := market.ParseDecimal(strconv.Itoa(9_000_000 - i))
		book.Apply([]market.Level{{Price: price, Size: size}}, nil)
	}
	r.publish(recordOn(market.Books, record.Snapshot{Book: book}), status(market.Books, market.Live))
}

func (r *rig) dial(query string, header http.Header) (*peer, *http.Response) {
	r.t.Helper()
	ws, response, err := r.dialer.Dial("ws"+strings.TrimPrefix(r.url, "http")+"/v1/stream"+query, header)
	if response == nil {
		r.t.Fatal(err)
	}
	if err != nil {
		return nil, response
	}
	conn := ws.NetConn()
	r.t.Cleanup(func() { conn.Close() })
	return &peer{Conn: ws, t: r.t}, response
}

func (r *rig) connect(query string) *peer {
	r.t.Helper()
	p, response := r.dial(query, nil)
	if response.Body.Close(); p == nil {
		r.t.Fatalf("upgrade answered %s", response.Status)
	}
	return p
}

// follow connects, and reads up to the stream's status.
func (r *rig) follow(stream string) *peer {
	r.t.Helper()
	p := r.connect("?streams=" + stream)
	for p.next().Type != "status" {
	}
	return p
}

type peer struct {
	*websocket.Conn
	t      testing.TB
	unread []market.Message
	epoch  string
	seq    uint64
	binary *protobuf.Reader // nil until a message was binary
}

func (p *peer) send(text string) {
	p.t.Helper()
	if err := p.WriteMessage(websocket.TextMessage, []byte(text)); err != nil {
		p.t.Fatal(err)
	}
}

func (p *peer) message() ([]byte, error) {
	_ = p.SetReadDeadline(time.Now().Add(patience))
	kind, text, err := p.ReadMessage()
	if err != nil || kind != websocket.BinaryMessage {
		return text, err
	}
	p.binary = cmp.Or(p.binary, new(protobuf.Reader))
	objects, err := p.binary.Read(text)
	var parts [][]byte
	for _, object := range objects {
		parts = append(parts, object.JSON())
	}
	return appendArray(nil, parts), err
}

// read returns the next object. It checks the framing of each message, and that seq rises by 1.
func (p *peer) read() (market.Message, error) {
	p.t.Helper()
	if len(p.unread) == 0 {
		text, err := p.message()
		if err != nil {
			return market.Message{}, err
		}
		p.unread = nil
		if err := json.Unmarshal(text, &p.unread); err != nil || len(p.unread) == 0 || len(p.unread) > 1 && len(text) > maxMessage {
			p.t.Fatalf("got %d objects in %d bytes (%v): %.200s", len(p.unread), len(text), err, text)
		}
	}
	m := p.unread[0]
	p.unread = p.unread[1:]
	if m.Type == "trade" && !m.Snapshot && m.Seq != p.seq+1 {
		p.t.Fatalf("seq %d follows %d, want a rise of 1", m.Seq, p.seq)
	}
	p.seq, p.epoch = max(p.seq, m.Seq), max(p.epoch, m.Epoch)
	return m, nil
}

// next returns the next object but a heartbeat.
func (p *peer) next() market.Message {
	p.t.Helper()
	for {
		if m, err := p.read(); err != nil {
			p.t.Fatal(err)
		} else if m.Type != "heartbeat" {
			return m
		}
	}
}

func (p *peer) expect(types ...string) (last market.Message) {
	p.t.Helper()
	for _, want := range types {
		if last = p.next(); last.Type != want {
			p.t.Fatalf("got %+v, want a %s", last, want)
		}
	}
	return last
}

func (p *peer) readUpTo(seq uint64) {
	p.t.Helper()
	for p.seq < seq {
		p.next()
	}
}

// expectClose reads on until the connection ends.
func (p *peer) expectClose(want closeReason) {
	p.t.Helper()
	var err error
	for err == nil {
		_, err = p.read()
	}
	if got, ok := errors.AsType[*websocket.CloseError](err); !ok || got.Code != want.code || got.Text != want.text {
		p.t.Fatalf("the connection ended with %v, want %d %s", err, want.code, want.text)
	}
}
