package venuetest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// BinanceList returns the body of a reply to /api/v3/exchangeInfo, in which pairs such as BTC-USDT trade.
func BinanceList(pairs ...string) string {
	rows := make([]string, len(pairs))
	for i, pair := range pairs {
		base, quote, _ := strings.Cut(pair, "-")
		rows[i] = fmt.Sprintf(`{"symbol":%q,"status":"TRADING","baseAsset":%q,"quoteAsset":%q,"filters":[`+
			`{"filterType":"PRICE_FILTER","tickSize":"0.01000000"},{"filterType":"LOT_SIZE","stepSize":"0.00100000"}]}`, base+quote, base, quote)
	}
	return `{"symbols":[` + strings.Join(rows, ",") + `]}`
}

// An Exchange is a Binance with a list of instruments. It answers a subscription with one value, if it has
// ever listed the symbol, and fails the test if a connection passes one of Binance's limits.
type Exchange struct {
	*Venue

	state      sync.Mutex
	list       string
	listStatus int
	lists      int
	weight     int
	known      map[string]bool
	subscribed map[*Conn][]string
}

// StartExchange returns one that lists the pairs.
func StartExchange(t testing.TB, pairs ...string) *Exchange {
	e := &Exchange{Venue: Start(t), known: map[string]bool{}, subscribed: map[*Conn][]string{}}
	e.List(pairs...)
	e.HandleREST(e.serveSnapshot)
	e.HandleList(e.serveList)
	e.Drive(e.serve)
	return e
}

// Feed returns the table of a feed named x, with more lines in it.
func (e *Exchange) Feed(more string) string {
	return fmt.Sprintf("[[feed]]\nname = 'x'\nvenue = 'binance'\nurl = %q\nrest_url = %q\n%s\n", e.URL(), e.RESTURL(), more)
}

// List replaces the list.
func (e *Exchange) List(pairs ...string) {
	e.AnswerList(http.StatusOK, BinanceList(pairs...))
	e.state.Lock()
	defer e.state.Unlock()
	for _, pair := range pairs {
		e.known[strings.Replace(pair, "-", "", 1)] = true
	}
}

// AnswerList has every request for the list answered so.
func (e *Exchange) AnswerList(status int, body string) {
	e.state.Lock()
	defer e.state.Unlock()
	e.listStatus, e.list = status, body
}

// Requests counts those for the list, and the weight of all REST requests.
func (e *Exchange) Requests() (lists, weight int) {
	e.state.Lock()
	defer e.state.Unlock()
	return e.lists, e.weight
}

// Carries reports whether a connection has subscribed to a stream such as btcusdt@trade.
func (e *Exchange) Carries(stream string) bool { return e.Publish(stream) }

// Publish sends the frames to each connection that has the stream, and reports whether there is one.
func (e *Exchange) Publish(stream string, frames ...string) (carried bool) {
	e.state.Lock()
	defer e.state.Unlock()
	for c, streams := range e.subscribed {
		if slices.Contains(streams, stream) {
			carried = true
			c.Send(frames...)
		}
	}
	return carried
}

func (e *Exchange) serveSnapshot(w http.ResponseWriter, r *http.Request) {
	e.state.Lock()
	defer e.state.Unlock()
	e.weight += map[string]int{"100": 5, "500": 25, "1000": 50, "5000": 250}[r.URL.Query().Get("limit")]
	fmt.Fprint(w, BinanceSnapshot(10, Levels{{"9", "1"}}, Levels{{"11", "1"}}))
}

func (e *Exchange) serveList(w http.ResponseWriter, _ *http.Request) {
	e.state.Lock()
	defer e.state.Unlock()
	e.lists, e.weight = e.lists+1, e.weight+20
	w.WriteHeader(e.listStatus)
	fmt.Fprint(w, e.list)
}

func (e *Exchange) serve(c *Conn) {
	const mostStreams, messagesPerSecond = 1024, 5
	began, messages := time.Now(), 0
	c.Listen(func(text string) {
		var r binanceRequest
		_ = json.Unmarshal([]byte(text), &r) // BinanceAcks says so
		e.state.Lock()
		defer e.state.Unlock()
		c.Send(BinanceAcks(text)...)
		e.subscribed[c] = slices.DeleteFunc(e.subscribed[c], func(stream string) bool { return slices.Contains(r.Params, stream) })
		if r.Method == "SUBSCRIBE" {
			e.subscribed[c] = append(e.subscribed[c], r.Params...)
			c.Send(e.firstValues(r.Params)...)
		}
		// Counted from the start, since a busy machine may read several messages at once.
		if messages++; len(e.subscribed[c]) > mostStreams || messages > messagesPerSecond*(1+int(time.Since(began).Seconds())) {
			e.t.Errorf("mock venue: a connection has %d streams after %d messages in %v", len(e.subscribed[c]), messages, time.Since(began))
		}
	}, func(payload string) { c.Pong(payload) })
	e.state.Lock()
	defer e.state.Unlock()
	delete(e.subscribed, c)
}

func (e *Exchange) firstValues(streams []string) (frames []string) {
	for _, stream := range streams {
		symbol, kind, _ := strings.Cut(stream, "@")
		switch symbol = strings.ToUpper(symbol); {
		case !e.known[symbol]:
		case kind == "trade":
			frames = append(frames, BinanceTrade(symbol, 1, "10", "1"))
		case kind == "bookTicker":
			frames = append(frames, BinanceQuote(symbol, 11, "9", "2", "11", "1"))
		default:
			frames = append(frames, BinanceDepth(symbol, 10, 11, Levels{{"9", "2"}}, nil))
		}
	}
	return frames
}
