package main

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"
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
		if r.URL.Path != streamPath || r.Header.Get("Authorization") != "Bearer secret" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		conn, err := new(websocket.Upgrader).Upgrade(w, r, nil)
		if err != nil {
			return
		}
		defer conn.Close()
		_, request, err := conn.ReadMessage()
		if want := `{"op":"subscribe","streams":[` + wantStreams + "]}\n"; string(request) != want {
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

func TestTailPrintsObjectsAsReceivedAndFailsWhenTheDaemonLeaves(t *testing.T) {
	address := mockDaemon(t, `"a:trade:X-Y","a:trades:*"`, "["+unknownObject+","+tradeObject+"]", "")
	tickd(t, "tail", "--url", address, "--token", "secret", "a:trade:X-Y, A:Trades:*,", "a:trades:*").expect(t, result{
		code: exitFailure, stdout: unknownObject + "\n" + tradeObject + "\n",
		stderr: "tickd: no stream a:trade:X-Y\\x1b[2J\ntickd: " + address + " closed the connection: shutting down (1001)",
	})
}

func TestTailFailsWhenNoNamedStreamExists(t *testing.T) {
	address := mockDaemon(t, `"a:trade:X-Y"`, "["+unknownObject+"]")
	tickd(t, "tail", "--url", address, "--token", "secret", "a:trade:X-Y").
		expect(t, result{code: exitFailure, stdout: unknownObject + "\n", stderr: "no stream a:trade:X-Y"})
}

func TestTailExplainsARefusedToken(t *testing.T) {
	tickd(t, "tail", "--url", mockDaemon(t, ""), "a:b:c").expect(t, result{code: exitFailure, stderr: "give a valid --token"})
}

type interruptOnWrite context.CancelFunc

func (interrupt interruptOnWrite) Write(p []byte) (int, error) {
	interrupt()
	return len(p), nil
}

func TestInterruptEndsTailWithSuccess(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	args := []string{"tail", "--url", mockDaemon(t, `"*:*:*"`, "["+tradeObject+"]"), "--token", "secret", "*:*:*"}
	if got := run(ctx, args, interruptOnWrite(cancel), io.Discard); got != exitOK || ctx.Err() == nil {
		t.Errorf("got exit %d with interruption %v, want 0 after the first output", got, ctx.Err())
	}
}

func TestAddressWorksHoweverItIsTyped(t *testing.T) {
	for typed, want := range map[string]string{
		" localhost:8080 ":                 "ws://localhost:8080/v1/stream",
		"[::1]:8080/v1/stream":             "ws://[::1]:8080/v1/stream",
		"HTTP://localhost:8080/":           "ws://localhost:8080/v1/stream",
		"ws://localhost:8080/v1/stream/":   "ws://localhost:8080/v1/stream",
		"https://a.example/ticks":          "wss://a.example/ticks/v1/stream",
		"wss://a.example/v1/stream?token=": "wss://a.example/v1/stream?token=",
	} {
		if got, err := streamURL(typed); err != nil || got.String() != want {
			t.Errorf("streamURL(%q) = %v, %v; want %s", typed, got, err, want)
		}
	}
}

func TestTableLabelsSimulatedFeedsAndMakesVenueTextHarmless(t *testing.T) {
	const at = `"received":"2026-01-05T14:30:00.125Z"`
	var objects []json.RawMessage
	for line := range strings.Lines(`{"type":"subscribed","streams":["s:trades:X-Y"]}
		{"type":"trade","stream":"s:trades:X-Y",` + at + `,"simulated":true,"snapshot":true,"price":"1.5","size":"2","side":"buy","flags":["jump"]}
		{"type":"status","stream":"s:trades:X-Y",` + at + `,"simulated":true,"state":"stale","reason":"bye\u001b[2J"}
		{"type":"gap","stream":"r:trades:X-Y",` + at + `,"missed":3,"reason":"trade ids skipped"}
		{"type":"quote","stream":"r:quotes:X-Y",` + at + `,"bid":"1","bid_size":"4"}
		{"type":"book","stream":"r:book:X-Y",` + at + `,"snapshot":true,"bids":[["2","5"],["1","6"]],"asks":[["3","7"]]}
		{"type":"book","stream":"r:book:X-Y",` + at + `,"bids":[["2","0"]]}
		{"type":"heartbeat"}`) {
		objects = append(objects, json.RawMessage(line))
	}
	var out bytes.Buffer
	if err := newTable(&out).show(objects); err != nil {
		t.Fatal(err)
	}
	want := strings.ReplaceAll(`TIME          STREAM                    EVENT   DETAIL
hh:mm:ss.125  s:trades:X-Y (simulated)  trade   buy  2 @ 1.5  [jump, snapshot]
hh:mm:ss.125  s:trades:X-Y (simulated)  status  stale: bye\x1b[2J
hh:mm:ss.125  r:trades:X-Y              gap     3 missed: trade ids skipped
hh:mm:ss.125  r:quotes:X-Y              quote   bid  4 @ 1                   ask none
hh:mm:ss.125  r:book:X-Y                book    bid  5 @ 2                   ask 7 @ 3  (2 x 1 levels)  [snapshot]
hh:mm:ss.125  r:book:X-Y                book    bid  6 @ 1                   ask 7 @ 3  (1 x 1 levels)
`, "hh:mm:ss", time.Date(2026, 1, 5, 14, 30, 0, 0, time.UTC).Local().Format(time.TimeOnly))
	if got := out.String(); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
