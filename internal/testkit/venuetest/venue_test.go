package venuetest_test

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/testkit/venuetest"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/binance"
)

func dial(t *testing.T, v *venuetest.Venue) *websocket.Conn {
	t.Helper()
	socket, _, err := new(websocket.Dialer).Dial(v.URL(), nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { socket.Close() })
	_ = socket.SetReadDeadline(time.Now().Add(venuetest.Patience))
	return socket
}

func TestMuteEndsAnswersAndPongs(t *testing.T) {
	v := venuetest.Start(t)
	v.Respond(venuetest.BinanceAcks)
	socket, c := dial(t, v), v.Accept()
	var got []string
	socket.SetPongHandler(func(string) error { got = append(got, "pong"); return nil })
	for id := range 2 {
		_ = socket.WriteMessage(websocket.PingMessage, nil)
		_ = socket.WriteMessage(websocket.TextMessage, fmt.Appendf(nil, `{"method":"SUBSCRIBE","params":["a@trade"],"id":%d}`, id+1))
		c.AwaitBinanceStreams("a@trade")
		c.Mute()
	}
	c.Send("end")
	for range 2 {
		_, frame, _ := socket.ReadMessage()
		got = append(got, string(frame))
	}
	if want := []string{"pong", `{"result":null,"id":1}`, "end"}; !slices.Equal(got, want) || c.Pings() != 2 {
		t.Errorf("got %q after %d pings, want %q after 2", got, c.Pings(), want)
	}
}

func TestVenueRefusesGoesDownAndComesBack(t *testing.T) {
	v := venuetest.Start(t)
	v.Refuse(http.StatusTooManyRequests, http.Header{"Retry-After": {"5"}})
	_, reply, _ := new(websocket.Dialer).Dial(v.URL(), nil)
	if reply == nil || reply.StatusCode != http.StatusTooManyRequests || reply.Header.Get("Retry-After") != "5" {
		t.Errorf("reply = %+v, want 429 with Retry-After", reply)
	}
	v.Admit()
	dial(t, v)
	c := v.Accept()
	v.Down()
	c.AwaitClose()
	v.Up()
	dial(t, v)
	v.Accept()
	if v.Dials() != 3 || v.Connections() != 1 {
		t.Errorf("got %d dials and %d connections, want 3 and 1", v.Dials(), v.Connections())
	}
}

func TestBinanceFramesAreWhatTheAdapterReads(t *testing.T) {
	v, levels := venuetest.Start(t), venuetest.Levels{{"10", "2"}}
	v.HandleREST(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, venuetest.BinanceSnapshot(4, levels, nil)) })
	url := v.RESTURL() + "/api/v3/depth?symbol=AB"
	reply, err := http.Get(url)
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	snapshot, _ := io.ReadAll(reply.Body)

	var list event.List
	for _, frame := range [][2]string{
		{venuetest.BinanceTrade("AB", 1, "10", "2")},
		{venuetest.BinanceQuote("AB", 4, "10", "2", "11", "3")},
		{venuetest.BinanceDepth("AB", 5, 6, nil, levels)},
		{string(snapshot), url},
	} {
		if err := binance.Venue.NewDecoder(venue.Options{}).Decode(&list, []byte(frame[0]), frame[1]); err != nil {
			t.Errorf("%s: %v", frame[0], err)
		}
	}
	var got []event.Kind
	for _, e := range list.Events {
		got = append(got, e.Kind)
	}
	if want := []event.Kind{event.Trade, event.Quote, event.Book, event.Book}; !slices.Equal(got, want) {
		t.Errorf("kinds = %v, want %v", got, want)
	}
}
