package clients

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"github.com/tickd/tickd/internal/testkit"
)

// A stage is a daemon that does only what a conversation tells it to, and the client that it talks to.
type stage struct {
	*driver
	address string
	dials   chan *call
}

func newStage(t *testing.T, d *driver) *stage {
	s := &stage{driver: d, dials: make(chan *call)}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c := &call{stage: s, writer: w, dial: r, requests: make(chan string, 16), answered: make(chan struct{})}
		select {
		case s.dials <- c:
			select {
			case <-c.answered:
			case <-t.Context().Done():
			}
		case <-t.Context().Done():
		}
	}))
	t.Cleanup(server.Close)
	s.address = server.Listener.Addr().String()
	return s
}

// start fills in the address and the streams, unless the options have them.
func (s *stage) start(o options) {
	if o.URLs == nil {
		o.URLs = []string{s.address}
	}
	if o.Streams == nil {
		o.Streams = []string{"*:*:*"}
	}
	s.driver.start(o)
}

func receive[T any](s *stage, from chan T, what string) (got T) {
	s.t.Helper()
	s.proceed()
	select {
	case got = <-from:
	case <-time.After(testkit.Patience):
		s.t.Fatalf("no %s after %v", what, testkit.Patience)
	}
	return got
}

// refuse answers the next dial with an HTTP status.
func (s *stage) refuse(status int) *call {
	s.t.Helper()
	c := receive(s, s.dials, "dial")
	c.writer.WriteHeader(status)
	close(c.answered)
	return c
}

// accept takes the next dial, and waits for its first request.
func (s *stage) accept() *call {
	s.t.Helper()
	c := receive(s, s.dials, "dial")
	var err error
	c.conn, err = new(websocket.Upgrader).Upgrade(c.writer, c.dial, nil)
	close(c.answered)
	must(s.t, err)
	s.t.Cleanup(func() { c.conn.Close() })
	c.answerPings(`"type":"heartbeat","time":"2001-01-01T00:00:00Z"`)
	go c.read()
	c.opening = c.request()
	return c
}

// A call is one connection of the client's.
type call struct {
	*stage
	writer   http.ResponseWriter
	dial     *http.Request
	answered chan struct{}
	requests chan string // all but pings, with their keys sorted and no id
	opening  string

	mu     sync.Mutex
	conn   *websocket.Conn
	id     json.RawMessage // of the last of requests
	answer string          // the fields of the answer to a ping; empty to hold them back
	held   []json.RawMessage
}

func (c *call) token() string {
	return cmp.Or(strings.TrimPrefix(c.dial.Header.Get("Authorization"), "Bearer "), c.dial.URL.Query().Get("token"))
}

func (c *call) read() {
	for {
		var request map[string]any
		if c.conn.ReadJSON(&request) != nil {
			return
		}
		id, _ := json.Marshal(request["id"]) // what was decoded always encodes
		delete(request, "id")
		text, _ := json.Marshal(request)
		c.mu.Lock()
		if request["op"] == "ping" {
			c.held = append(c.held, id)
			c.releasePings()
		} else {
			c.id = id
			c.requests <- string(text)
		}
		c.mu.Unlock()
	}
}

func (c *call) request() string {
	c.t.Helper()
	return receive(c.stage, c.requests, "request")
}

// answerPings sets the fields with which pings are answered, also those that have been held back.
func (c *call) answerPings(fields string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.answer = fields
	c.releasePings()
}

func (c *call) releasePings() {
	for ; c.answer != "" && len(c.held) > 0; c.held = c.held[1:] {
		_ = c.conn.WriteMessage(websocket.TextMessage, fmt.Appendf(nil, `[{%s,"id":%s}]`, c.answer, c.held[0])) // the client may have gone
	}
}

// send writes the objects as one message. ID in them stands for the id of the last request.
func (c *call) send(objects ...string) {
	c.t.Helper()
	c.mu.Lock()
	defer c.mu.Unlock()
	text := strings.ReplaceAll("["+strings.Join(objects, ",")+"]", `"id":ID`, `"id":`+string(c.id))
	must(c.t, c.conn.WriteMessage(websocket.TextMessage, []byte(text)))
}

// hangUp sends a close frame, and ends the connection as tickd does.
func (c *call) hangUp(code int) {
	c.t.Helper()
	must(c.t, c.conn.WriteControl(websocket.CloseMessage, websocket.FormatCloseMessage(code, "bye"), time.Time{}))
	must(c.t, c.conn.NetConn().(interface{ CloseWrite() error }).CloseWrite())
}

func quoted(names ...string) string {
	text, _ := json.Marshal(names) // strings always encode
	return string(text)
}

func subscribed(names ...string) string {
	return `{"type":"subscribed","id":ID,"streams":` + quoted(names...) + `}`
}

func refusal(code string, names ...string) string {
	return fmt.Sprintf(`{"type":"error","id":ID,"code":%q,"streams":%s,"message":"no such thing"}`, code, quoted(names...))
}

// with adds fields to an object.
func with(object, fields string) string { return strings.TrimSuffix(object, "}") + "," + fields + "}" }

func status(stream, state string, seq int) string {
	return fmt.Sprintf(`{"type":"status","stream":%q,"epoch":"e1","seq":%d,"state":%q}`, stream, seq, state)
}

func reset(stream string) string {
	return fmt.Sprintf(`{"type":"reset","stream":%q,"reason":"x"}`, stream)
}

func trade(seq int) string {
	return fmt.Sprintf(`{"type":"trade","stream":%q,"seq":%d,"price":"1","size":"1"}`, trades, seq)
}

func update(stream string, seq int, bid string) string {
	return fmt.Sprintf(`{"type":"book","stream":%q,"seq":%d,"bids":[[%q,"1"]],"asks":[]}`, stream, seq, bid)
}

func snapshot(stream string, seq int, bid string) string {
	return with(update(stream, seq, bid), `"snapshot":true`)
}

// subscription is the request for the names in mode all, which resumes one stream unless that is empty.
func subscription(resumed string, seq int, names ...string) string {
	resume := ""
	if resumed != "" {
		resume = fmt.Sprintf(`"resume":{%q:{"epoch":"e1","seq":%d}},`, resumed, seq)
	}
	return `{"mode":"all","op":"subscribe",` + resume + `"streams":` + quoted(names...) + `}`
}
