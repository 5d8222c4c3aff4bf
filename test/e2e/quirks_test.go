package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/gorilla/websocket"

	"github.com/tickd/tickd/internal/testkit/daemontest"
	"github.com/tickd/tickd/market"
)

func TestLateAndOffBookPrintsAreMarked(t *testing.T) {
	marks := map[string]struct{ after, added, want string }{
		"massive": {`"s":1`, `,"t":1767623400250,"pt":1767622680250`, "[] [late]"},
		"bybit":   {`"S":"Buy"`, `,"BT":true,"RPI":true`, "[BT RPI] []"},
		"okx":     {`"count":"1"`, `,"source":"1"`, "[RPI] []"},
	}
	atEach(t, []dialect{massive, bybit, okx}, func(t *testing.T, d dialect) {
		b, mark := d.open(t, "trades"), marks[d.name]
		b.conn.Send(strings.Replace(d.tradeOf(0, 1), mark.after, mark.after+mark.added, 1))
		trade := b.Next()
		equal(t, "conditions and flags", fmt.Sprint(trade.Conditions, trade.Flags), mark.want)
	})
}

func TestKrakenIsHaltedWhileItMatchesNoOrders(t *testing.T) {
	t.Parallel()
	b := kraken.open(t, "trades")
	status := func(system string) string { return `{"channel":"status","data":[{"system":"` + system + `"}]}` }
	b.conn.Send(status("online"), kraken.tradeOf(0, 1), status("cancel_only"))
	equal(t, "reason", b.Expect("t1 live halted")[2].Reason, "the exchange has stopped matching orders: cancel_only")
	b.conn.Send(status("online"), kraken.tradeOf(0, 2))
	b.Expect("waiting t2 live")

	b.conn.Send(status("maintenance"))
	b.conn.AwaitClose()
	subscribed(b.venue).Send(status("online"), kraken.tradeOf(0, 3))
	b.Expect("halted waiting t3 live")
}

func TestCoinbaseIsSpreadOverConnectionsThatAreCompressed(t *testing.T) {
	t.Parallel()
	v := coinbase.start(t, coinbase.serves)
	v.Screen(func(w http.ResponseWriter, r *http.Request) bool {
		if !strings.Contains(r.Header.Get("Sec-WebSocket-Extensions"), "permessage-deflate") {
			t.Error("compression was not offered")
		}
		socket, err := (&websocket.Upgrader{EnableCompression: true}).Upgrade(w, r, nil)
		if err != nil {
			return true
		}
		defer socket.Close()
		for _, request, err := socket.ReadMessage(); err == nil; _, request, err = socket.ReadMessage() {
			c := callOf(string(request))
			equal(t, "products on a connection", len(c.symbols), 2)
			for _, frame := range coinbase.serves(c) {
				_ = socket.WriteMessage(websocket.TextMessage, []byte(frame))
			}
		}
		return true
	})
	awaitStates(daemontest.Start(t, coinbase.feed(v, 8)).Subscribe("x:trades:*"), market.Live, 8)
	equal(t, "dials", v.Dials(), 4)
}

func TestCompressionOnTermsThatCannotBeMetIsDoneWithout(t *testing.T) {
	t.Parallel()
	v := coinbase.start(t, coinbase.serves)
	v.Screen(func(w http.ResponseWriter, r *http.Request) bool {
		if r.Header.Get("Sec-WebSocket-Extensions") == "" {
			return false
		}
		terms := http.Header{"sec-websocket-extensions": {"permessage-deflate; server_no_context_takeover"}}
		if socket, err := new(websocket.Upgrader).Upgrade(w, r, terms); err == nil {
			_ = socket.Close()
		}
		return true
	})
	daemontest.Start(t, coinbase.feed(v, 1)).Subscribe("x:trades:S0-USD").Until("live")
	equal(t, "dials", v.Dials(), 2)
}
