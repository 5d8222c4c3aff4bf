package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/tickd/tickd/internal/testkit/daemontest"
	"github.com/tickd/tickd/internal/testkit/venuetest"
	"github.com/tickd/tickd/market"
)

// A dialect is how one venue speaks. Its symbols are numbered: S7-USD, or S7 for a stock. In its
// frames, $ID stands for the id of a request or a trade, and $N for a symbol's number.
type dialect struct {
	name        string
	stocks      bool
	credentials []string
	// login answers the credentials, and pong the venue's own ping.
	login, ping, pong string
	// An ack that has $N is sent once for each symbol.
	ack, refusal, tooFast, trade string
}

const apiKey, apiSecret = "PK7Q2ZK9EY4X8W1V6T3R5M0N", "s3CR+t/9f8e7d6c5b4a39281706"

var (
	binanceDialect = dialect{
		name: "binance", ack: `{"result":null,"id":$ID}`, refusal: `{"code":2,"msg":"Invalid request"}`,
		trade: `{"e":"trade","s":"S$NUSD","t":$ID,"p":"100","q":"1","m":false}`,
	}
	coinbase = dialect{
		name: "coinbase", ack: `{"type":"subscriptions","channels":[{"name":"matches","product_ids":[$PRODUCTS]}]}`,
		refusal: `{"type":"error","message":"Failed to subscribe","reason":"S$N-USD is not a valid product"}`,
		trade:   `{"type":"match","trade_id":$ID,"side":"sell","size":"1","price":"100","product_id":"S$N-USD"}`,
	}
	kraken = dialect{
		name: "kraken", ping: `{"method":"ping"}`, pong: `{"method":"pong"}`,
		ack:     `{"method":"$OP","result":{"symbol":"S$N/USD"},"success":true,"req_id":$ID}`,
		refusal: `{"error":"Currency pair not supported S$N/USD","method":"subscribe","success":false,"symbol":"S$N/USD","req_id":$ID}`,
		tooFast: `{"error":"Exceeded msg rate","method":"subscribe","success":false,"req_id":$ID}`,
		trade:   `{"channel":"trade","type":"update","data":[{"symbol":"S$N/USD","side":"buy","price":100.0,"qty":1.0,"trade_id":$ID}]}`,
	}
	okx = dialect{
		name: "okx", ping: "ping", pong: "pong",
		ack:     `{"id":"$ID","event":"$OP","arg":{"channel":"trades","instId":"S$N-USD"}}`,
		refusal: `{"id":"$ID","event":"error","code":"60018","msg":"Wrong URL or channel:trades,instId:S$N-USD doesn't exist."}`,
		tooFast: `{"id":"$ID","event":"error","code":"60014","msg":"Requests too frequent."}`,
		trade:   `{"arg":{"channel":"trades","instId":"S$N-USD"},"data":[{"tradeId":"$ID","px":"100","sz":"1","side":"buy","count":"1"}]}`,
	}
	bybit = dialect{
		name: "bybit", ping: `{"op":"ping"}`, pong: `{"success":true,"ret_msg":"pong","op":"ping"}`,
		ack:     `{"success":true,"ret_msg":"","req_id":"$ID","op":"$OP"}`,
		refusal: `{"success":false,"ret_msg":"error:handler not found,topic:publicTrade.S$NUSD","req_id":"$ID","op":"subscribe"}`,
		trade:   `{"topic":"publicTrade.S$NUSD","type":"snapshot","data":[{"i":"$ID","p":"100","v":"1","S":"Buy","s":"S$NUSD"}]}`,
	}
	alpaca = dialect{
		name: "alpaca", stocks: true, credentials: []string{`key = "` + apiKey + `"`, `secret = "` + apiSecret + `"`},
		login: `[{"T":"success","msg":"authenticated"}]`, ack: `[{"T":"subscription"}]`,
		refusal: `[{"T":"error","code":400,"msg":"invalid syntax"}]`,
		trade:   `[{"T":"t","S":"S$N","i":$ID,"x":"N","p":100,"s":1,"c":[" ","I"]}]`,
	}
	massive = dialect{
		name: "massive", stocks: true, credentials: alpaca.credentials[:1],
		login: `[{"ev":"status","status":"auth_success","message":"authenticated"}]`,
		ack:   `[{"ev":"status","status":"success","message":"$OPd to: T.S$N"}]`,
		trade: `[{"ev":"T","sym":"S$N","i":"$ID","x":10,"p":100,"s":1}]`,
	}
	finnhub = dialect{
		name: "finnhub", stocks: true, credentials: alpaca.credentials[:1],
		refusal: `{"type":"error","msg":"Invalid symbol S$N"}`,
		trade:   `{"data":[{"c":null,"p":100,"s":"S$N","v":1}],"type":"trade"}`,
	}
)

var (
	requestID    = regexp.MustCompile(`id":"?(\d+)`)
	requestOp    = regexp.MustCompile(`(?:un)?subscribe`)
	symbolNumber = regexp.MustCompile(`\bs(\d+)`)
)

// A call is a request to subscribe or unsubscribe, in any dialect.
type call struct {
	id, op  string
	symbols []int
}

func callOf(request string) call {
	request = strings.ToLower(request)
	c := call{op: requestOp.FindString(request)}
	if id := requestID.FindStringSubmatch(request); id != nil {
		c.id = id[1]
	}
	for _, symbol := range symbolNumber.FindAllStringSubmatch(request, -1) {
		if n, _ := strconv.Atoi(symbol[1]); !slices.Contains(c.symbols, n) {
			c.symbols = append(c.symbols, n)
		}
	}
	return c
}

func (c call) fill(frame string, symbol int) string {
	var products []string
	for _, n := range c.symbols {
		products = append(products, fmt.Sprintf(`"S%d-USD"`, n))
	}
	return strings.NewReplacer("$ID", c.id, "$OP", c.op, "$N", strconv.Itoa(symbol), "$PRODUCTS", strings.Join(products, ",")).Replace(frame)
}

func (d dialect) accepts(c call) (frames []string) {
	if d.ack != "" && !strings.Contains(d.ack, "$N") {
		return []string{c.fill(d.ack, 0)}
	}
	for _, n := range c.symbols {
		if d.ack != "" {
			frames = append(frames, c.fill(d.ack, n))
		}
	}
	return frames
}

// serves accepts a call, and sends each symbol's first trade.
func (d dialect) serves(c call) []string {
	frames := d.accepts(c)
	for _, n := range c.symbols {
		frames = append(frames, d.tradeOf(n, 1))
	}
	return frames
}

func (d dialect) tradeOf(symbol, id int) string {
	return call{id: strconv.Itoa(id)}.fill(d.trade, symbol)
}

// start returns a venue that answers logins and pings by itself, and calls by answer.
func (d dialect) start(t *testing.T, answer func(call) []string) *venuetest.Venue {
	v := venuetest.Start(t)
	v.Respond(func(request string) []string {
		switch {
		case request == d.ping:
			return []string{d.pong}
		case strings.Contains(request, `"auth"`):
			return []string{d.login}
		}
		return answer(callOf(request))
	})
	return v
}

func (d dialect) symbol(n int) string {
	if d.stocks {
		return fmt.Sprint("S", n)
	}
	return fmt.Sprintf("S%d-USD", n)
}

// feed is feedOn for a feed named x, of the symbols below count.
func (d dialect) feed(v *venuetest.Venue, count int, settings ...string) string {
	if count > 0 {
		settings = append([]string{d.symbols(0, count)}, settings...)
	}
	return feedOn(v, "x", slices.Concat([]string{fmt.Sprintf("venue = %q", d.name)}, d.credentials, settings)...)
}

func (d dialect) symbols(from, to int) string {
	var symbols []string
	for n := from; n < to; n++ {
		symbols = append(symbols, strconv.Quote(d.symbol(n)))
	}
	return "symbols = [" + strings.Join(symbols, ",") + "]"
}

// open starts a daemon with one symbol, and subscribes to one of its channels.
func (d dialect) open(t *testing.T, channel string, settings ...string) *bench {
	b := &bench{venue: d.start(t, d.accepts)}
	b.daemon = daemontest.Start(t, d.feed(b.venue, 1, append(settings, fmt.Sprintf("channels = [%q]", channel))...))
	b.conn = subscribed(b.venue)
	b.Subscriber = b.daemon.Subscribe("x:" + channel + ":" + d.symbol(0))
	b.Expect("waiting")
	return b
}

// subscribed returns the venue's next connection, once a subscription on it has been answered.
func subscribed(v *venuetest.Venue) *venuetest.Conn {
	conn := v.Accept()
	awaitCall(conn, "subscribe")
	return conn
}

func awaitCall(conn *venuetest.Conn, op string) call {
	for {
		if c := callOf(conn.NextRequest()); c.op == op {
			return c
		}
	}
}

// atEach runs the test at all the venues at once, however few the cores, since it mostly waits.
func atEach(t *testing.T, dialects []dialect, test func(*testing.T, dialect)) {
	t.Parallel()
	var running sync.WaitGroup
	for _, d := range dialects {
		running.Go(func() { t.Run(d.name, func(t *testing.T) { test(t, d) }) })
	}
	running.Wait()
}

// awaitStates reads until so many streams are in the state, and returns the state of each.
func awaitStates(s *daemontest.Subscriber, state market.State, count int) map[string]market.State {
	states := map[string]market.State{}
	for count > 0 {
		if m := s.Next(); m.Type == "status" {
			if states[m.Stream] == state {
				count++
			}
			if states[m.Stream] = m.State; m.State == state {
				count--
			}
		}
	}
	return states
}
