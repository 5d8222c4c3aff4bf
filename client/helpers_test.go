package client

import (
	"context"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"github.com/tickd/tickd/internal/testkit/daemontest"
	"github.com/tickd/tickd/internal/testkit/venuetest"
	"github.com/tickd/tickd/market"
)

// A proxy forwards loopback connections, and cuts them when told to.
type proxy struct {
	address string
	target  string
	// allowance is how many bytes each new connection may bring the client.
	allowance atomic.Int64
	sockets   sync.Map
}

func startProxy(t *testing.T, target string) *proxy {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	p := &proxy{address: listener.Addr().String(), target: target}
	p.allowance.Store(math.MaxInt64)
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			go p.forward(near)
		}
	}()
	return p
}

func (p *proxy) forward(near net.Conn) {
	defer near.Close()
	far, err := net.Dial("tcp", p.target)
	if err != nil {
		return
	}
	p.sockets.Store(near, nil)
	defer p.sockets.Delete(near)
	defer far.Close()
	go func() {
		_, _ = io.Copy(far, near)
		far.Close()
	}()
	_, _ = io.CopyN(near, far, p.allowance.Load())
}

func (p *proxy) cut() {
	for socket := range p.sockets.Range {
		socket.(net.Conn).Close()
	}
}

// A script is a daemon that sends each connection its own frames, and then falls silent.
// A frame that is a number is a close code.
type script struct {
	url      string
	requests chan string
}

func startScript(t *testing.T, connections ...[]any) *script {
	s := &script{requests: make(chan string, len(connections))}
	var count atomic.Int64
	s.url = serve(t, func(w http.ResponseWriter, r *http.Request) {
		conn, err := new(websocket.Upgrader).Upgrade(w, r, nil)
		if err != nil {
			return
		}
		defer conn.Close()
		_, request, err := conn.ReadMessage()
		if n := int(count.Add(1)); n <= len(connections) {
			s.requests <- string(request)
			for _, frame := range connections[n-1] {
				if code, closes := frame.(int); closes {
					err = conn.WriteMessage(websocket.CloseMessage, websocket.FormatCloseMessage(code, "bye"))
				} else {
					err = conn.WriteMessage(websocket.TextMessage, fmt.Appendf(nil, "[%s]", frame))
				}
			}
		}
		for err == nil {
			_, _, err = conn.ReadMessage()
		}
	})
	return s
}

func serve(t *testing.T, handler http.HandlerFunc) (url string) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// startBinance returns a daemon with the stream x:trades:BTC-USDT, and the connection that feeds it.
func startBinance(t *testing.T, settings string) (*daemontest.Daemon, *venuetest.Conn) {
	t.Helper()
	v := venuetest.Start(t)
	v.Respond(venuetest.BinanceAcks)
	d := daemontest.Start(t, fmt.Sprintf(`[[feed]]
		name = "x"
		venue = "binance"
		symbols = ["BTC-USDT"]
		channels = ["trades"]
		url = %q
		rest_url = %q
		%s`, v.URL(), v.RESTURL(), settings))
	conn := v.Accept()
	conn.NextRequest()
	return d, conn
}

// trade has the venue make trades, and waits until the daemon has published them.
func trade(t *testing.T, d *daemontest.Daemon, venue *venuetest.Conn, first, last int) {
	t.Helper()
	witness := d.Subscribe("x:trades:BTC-USDT")
	for id := first; id <= last; id++ {
		venue.Send(venuetest.BinanceTrade("BTCUSDT", id, "100", "1"))
	}
	witness.Until(fmt.Sprint("t", last))
	witness.Socket.Close()
}

type caller struct {
	*Client
	t   *testing.T
	ctx context.Context
}

// call starts a client that retries quickly, and by default takes every stream.
func call(t *testing.T, options Options, urls ...string) caller {
	t.Helper()
	if options.URLs, options.MaxBackoff = urls, 2*time.Millisecond; options.Streams == nil {
		options.Streams = []string{"*:*:*"}
	}
	c, err := New(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.Close() })
	ctx, cancel := context.WithTimeout(t.Context(), daemontest.Patience)
	t.Cleanup(cancel)
	return caller{c, t, ctx}
}

func (c caller) next() market.Message {
	c.t.Helper()
	m, err := c.Next(c.ctx)
	if err != nil {
		c.t.Fatalf("Next: got %v, want a message", err)
	}
	return m
}

// expect reads a message for each word, as daemontest.Word gives them, with a ! before the client's
// own. It skips heartbeats, and failed attempts after the first.
func (c caller) expect(words string) (last market.Message) {
	c.t.Helper()
	var got []string
	for want := range strings.FieldsSeq(words) {
		word := "heartbeat"
		for word == "heartbeat" || word == "!error" && want != word {
			if last = c.next(); last.Code == Disconnected {
				word = "!" + daemontest.Word(last)
			} else {
				word = daemontest.Word(last)
			}
		}
		if got = append(got, word); word != want {
			c.t.Fatalf("got %s (%s), want %s", got, c.Raw(), words)
		}
	}
	return last
}

func (c caller) end() error {
	for {
		if _, err := c.Next(c.ctx); err != nil {
			return err
		}
	}
}
