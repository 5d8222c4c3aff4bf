package daemontest

import (
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"github.com/tickd/tickd/market"
)

// A Subscriber is a plain WebSocket client, which reads only when asked to.
type Subscriber struct {
	Socket *websocket.Conn

	t       testing.TB
	pending []market.Message
}

// Dial connects with the given query. The connection is closed when the test ends.
func (d *Daemon) Dial(query string) *Subscriber {
	d.t.Helper()
	socket, reply, err := new(websocket.Dialer).Dial("ws://"+d.Public+"/v1/stream?"+query, nil)
	if err != nil {
		d.t.Fatal(err)
	}
	_ = reply.Body.Close()
	d.t.Cleanup(func() { _ = socket.Close() })
	return &Subscriber{Socket: socket, t: d.t}
}

// Subscribe connects, and reads the confirmation.
func (d *Daemon) Subscribe(streams ...string) *Subscriber {
	d.t.Helper()
	s := d.Dial("streams=" + url.QueryEscape(strings.Join(streams, ",")))
	s.Expect("subscribed")
	return s
}

// Send makes a request.
func (s *Subscriber) Send(request string) {
	s.t.Helper()
	if err := s.Socket.WriteMessage(websocket.TextMessage, []byte(request)); err != nil {
		s.t.Fatal(err)
	}
}

// Read returns the next object that is not a heartbeat. Any goroutine may call it, one at a time.
func (s *Subscriber) Read() (market.Message, error) {
	for deadline := time.Now().Add(Patience); ; {
		for len(s.pending) > 0 {
			next := s.pending[0]
			if s.pending = s.pending[1:]; next.Type != "heartbeat" {
				return next, nil
			}
		}
		_ = s.Socket.SetReadDeadline(deadline) // the read reports a closed socket
		_, text, err := s.Socket.ReadMessage()
		if s.pending = nil; err == nil {
			err = json.Unmarshal(text, &s.pending)
		}
		if err != nil {
			return market.Message{}, err
		}
	}
}

// Next is Read, but fails the test on an error.
func (s *Subscriber) Next() market.Message {
	s.t.Helper()
	next, err := s.Read()
	if err != nil {
		s.t.Fatalf("subscriber: %v", err)
	}
	return next
}

// Expect reads one object for each word, and compares it with its Word.
func (s *Subscriber) Expect(words string) (read []market.Message) {
	s.t.Helper()
	for want := range strings.FieldsSeq(words) {
		next, err := s.Read()
		if read = append(read, next); err != nil || Word(next) != want {
			s.t.Fatalf("subscriber got %s (%+v, %v), want %s", Words(read), next, err, words)
		}
	}
	return read
}

// Until reads up to and including the first object with the given Word.
func (s *Subscriber) Until(word string) (read []market.Message) {
	s.t.Helper()
	for deadline := time.Now().Add(Patience); len(read) == 0 || Word(read[len(read)-1]) != word; {
		next, err := s.Read()
		if err != nil || time.Now().After(deadline) {
			s.t.Fatalf("subscriber got %s (%v), want %s", Words(read[max(0, len(read)-20):]), err, word)
		}
		read = append(read, next)
	}
	return read
}

// Word sums an object up: a state, t and a trade's id, q and a quote's bid, gap(missed), snapshot
// or update for a book, and otherwise its type.
func Word(m market.Message) string {
	switch {
	case m.Type == "status":
		return string(m.State)
	case m.Type == "trade":
		return "t" + m.ID
	case m.Type == "quote":
		return "q" + m.Bid.String()
	case m.Type == "gap":
		return fmt.Sprintf("gap(%d)", m.Missed)
	case m.Type == "book" && m.Snapshot:
		return "snapshot"
	case m.Type == "book":
		return "update"
	}
	return m.Type
}

// Words sums up a run of objects.
func Words(messages []market.Message) string {
	words := make([]string, len(messages))
	for i, m := range messages {
		words[i] = Word(m)
	}
	return strings.Join(words, " ")
}
