package main

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"github.com/tickd/tickd/client"
)

const (
	tradeObject   = `{"type":"trade","stream":"a:trades:X-Y","seq":1,"price":"1.5","size":"2","later":true}`
	unknownObject = `{"type":"error","code":"unknown_stream","streams":["a:trade:X-Y"],"message":"no stream a:trade:X-Y\u001b[2J"}`
)

// mockDaemon takes the token "secret", checks the request, sends messages, and waits to be hung up on.
// An empty message stands for a shutdown.
func mockDaemon(t *testing.T, wantStreams string, messages ...string) (address string) {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/v1/stream" || r.Header.Get("Authorization") != "Bearer secret" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		conn, err := new(websocket.Upgrader).Upgrade(w, r, nil)
		if err != nil {
			return
		}
		defer conn.Close()
		_, request, err := conn.ReadMessage()
		if want := `{"op":"subscribe","streams":[` + wantStreams + `],"mode":"all"}`; string(request) != want {
			t.Errorf("request = %q, want %q", request, want)
		}
		for _, message := range messages {
			if message == "" {
				err = conn.WriteMessage(websocket.CloseMessage, websocket.FormatCloseMessage(websocket.CloseGoingAway, "shutting down"))
			} else {
				err = conn.WriteMessage(websocket.TextMessage, []byte(message))
			}
		}
		for err == nil {
			_, _, err = conn.ReadMessage()
		}
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func TestTailPrintsObjectsAsReceivedAndReconnectsWhenTheDaemonLeaves(t *testing.T) {
	address := mockDaemon(t, `"a:trade:X-Y","a:trades:*"`, "["+unknownObject+","+tradeObject+"]", "")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var stdout, stderr bytes.Buffer
	untilSecondTrade := writerFunc(func(p []byte) {
		if stdout.Write(p); strings.Count(stdout.String(), tradeObject) == 2 {
			cancel()
		}
	})
	code := run(ctx, []string{"tail", "--url", address, "--token", "secret", "a:trade:X-Y, A:Trades:*,", "a:trades:*"}, untilSecondTrade, &stderr)
	received, cause := unknownObject+"\n"+tradeObject+"\n", address+" closed the connection: shutting down (1001)"
	result{code, stdout.String(), stderr.String()}.expect(t, result{
		code: exitOK,
		stdout: received + `{"type":"error","code":"disconnected","message":"` + cause + `"}
{"type":"reset","stream":"a:trades:X-Y","reason":"the connection was lost before the stream's epoch was known","code":"disconnected"}
{"type":"status","stream":"a:trades:X-Y","state":"stale","reason":"disconnected from tickd","code":"disconnected","seq":0}
` + received,
		stderr: "tickd: no stream a:trade:X-Y\\x1b[2J\ntickd: reconnecting: " + cause,
	})
}

func TestTailFailsAtOnceWhenNoDaemonAnswers(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer server.Close()
	tickd(t, "tail", "--url", server.URL, "a:b:c").expect(t, result{code: exitFailure, stderr: "is tickd running there?"})
}

func TestTailFailsWhenNoNamedStreamExists(t *testing.T) {
	address := mockDaemon(t, `"a:trade:X-Y"`, "["+unknownObject+"]")
	tickd(t, "tail", "--url", address, "--token", "secret", "a:trade:X-Y").
		expect(t, result{code: exitFailure, stdout: unknownObject + "\n", stderr: "no stream a:trade:X-Y"})
}

func TestTailExplainsARefusedToken(t *testing.T) {
	tickd(t, "tail", "--url", mockDaemon(t, ""), "a:b:c").expect(t, result{code: exitFailure, stderr: "give a valid token"})
}

type writerFunc func([]byte)

func (write writerFunc) Write(p []byte) (int, error) {
	write(p)
	return len(p), nil
}

func TestTableLabelsSimulatedFeedsAndMakesVenueTextHarmless(t *testing.T) {
	const at = `"received":"2026-01-05T14:30:00.125Z"`
	var objects []string
	for line := range strings.Lines(`{"type":"subscribed","streams":["s:trades:X-Y"]}
		{"type":"trade","stream":"s:trades:X-Y",` + at + `,"simulated":true,"snapshot":true,"price":"1.5","size":"2","side":"buy","flags":["jump"]}
		{"type":"status","stream":"s:trades:X-Y",` + at + `,"simulated":true,"state":"stale","reason":"bye\u001b[2J"}
		{"type":"gap","stream":"r:trades:X-Y",` + at + `,"missed":3,"reason":"trade ids skipped"}
		{"type":"quote","stream":"r:quotes:X-Y",` + at + `,"bid":"1","bid_size":"4"}
		{"type":"book","stream":"r:book:X-Y",` + at + `,"snapshot":true,"bids":[["2","5"],["1","6"]],"asks":[["3","7"]]}
		{"type":"book","stream":"r:book:X-Y",` + at + `,"bids":[["2","0"]]}
		{"type":"mark","stream":"r:mark:X-Y",` + at + `,"seq":1,"price":"2.5","index":"2"}
		{"type":"heartbeat"}`) {
		objects = append(objects, line)
	}
	var out bytes.Buffer
	address := mockDaemon(t, `"*:*:*"`, "["+strings.Join(objects, ",")+"]")
	ticks, err := client.New(client.Options{URLs: []string{address}, Token: "secret", Streams: []string{"*:*:*"}})
	if err != nil {
		t.Fatal(err)
	}
	defer ticks.Close()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	buffer := bufio.NewWriter(writerFunc(func(p []byte) { out.Write(p); cancel() }))
	if err := (&tail{ticks, buffer, io.Discard, &table{out: buffer}}).follow(ctx); ctx.Err() == nil {
		t.Fatal(err)
	}
	want := strings.ReplaceAll(`TIME          STREAM                    EVENT   DETAIL
hh:mm:ss.125  s:trades:X-Y (simulated)  trade   buy  2 @ 1.5  [jump, snapshot]
hh:mm:ss.125  s:trades:X-Y (simulated)  status  stale: bye\x1b[2J
hh:mm:ss.125  r:trades:X-Y              gap     3 missed: trade ids skipped
hh:mm:ss.125  r:quotes:X-Y              quote   bid  4 @ 1                   ask none
hh:mm:ss.125  r:book:X-Y                book    bid  5 @ 2                   ask 7 @ 3  (2 x 1 levels)  [snapshot]
hh:mm:ss.125  r:book:X-Y                book    bid  6 @ 1                   ask 7 @ 3  (1 x 1 levels)
hh:mm:ss.125  r:mark:X-Y                mark    price 2.5  index 2
`, "hh:mm:ss", time.Date(2026, 1, 5, 14, 30, 0, 0, time.UTC).Local().Format(time.TimeOnly))
	if got := out.String(); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
