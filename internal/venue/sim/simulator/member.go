package simulator

import (
	"encoding/json"
	"fmt"
	"sync"

	"github.com/gorilla/websocket"

	"github.com/tickd/tickd/market"
)

const (
	maxRequest = 1 << 20
	// maxBacklog, in bytes, leaves room for a snapshot of each of 50,000 books.
	maxBacklog = 64 << 20
)

// A member is one connection. Its frames wait in a queue of its own, so that it holds up no other.
type member struct {
	socket *websocket.Conn

	mu      sync.Mutex
	changed sync.Cond
	queue   [][]byte
	backlog int
	gone    bool
}

func newMember(socket *websocket.Conn) *member {
	m := &member{socket: socket}
	m.changed.L = &m.mu
	return m
}

// send queues a frame without waiting. A member that is too far behind is cut off.
func (m *member) send(frame []byte) {
	m.mu.Lock()
	m.backlog += len(frame)
	overrun := m.backlog > maxBacklog
	if !m.gone {
		m.queue = append(m.queue, frame)
	}
	m.mu.Unlock()
	m.changed.Signal()
	if overrun {
		m.cut()
	}
}

func (m *member) cut() {
	m.mu.Lock()
	m.gone, m.queue = true, nil
	m.mu.Unlock()
	m.changed.Signal()
	_ = m.socket.Close() // it may be closed already
}

// take waits for frames, and returns none once the member is gone.
func (m *member) take() [][]byte {
	m.mu.Lock()
	defer m.mu.Unlock()
	for len(m.queue) == 0 && !m.gone {
		m.changed.Wait()
	}
	frames := m.queue
	m.queue, m.backlog = nil, 0
	return frames
}

func (m *member) write() {
	defer m.cut()
	for frames := m.take(); frames != nil; frames = m.take() {
		for _, frame := range frames {
			if m.socket.WriteMessage(websocket.TextMessage, frame) != nil {
				return
			}
		}
	}
}

type request struct {
	Op      string         `json:"op"`
	ID      int            `json:"id"`
	Channel market.Channel `json:"channel"`
	Symbols []string       `json:"symbols"`
}

func (m *member) read(f *floor) {
	defer m.cut()
	m.socket.SetReadLimit(maxRequest)
	for {
		_, text, err := m.socket.ReadMessage()
		if err != nil {
			return
		}
		var r request
		switch err := json.Unmarshal(text, &r); {
		case err != nil:
			m.refuse(r, err.Error())
		case r.Op != "subscribe" && r.Op != "unsubscribe":
			m.refuse(r, fmt.Sprintf("unknown op %.50q; use subscribe or unsubscribe", r.Op))
		case publicationOf(r.Channel).step == nil:
			m.refuse(r, fmt.Sprintf("unknown channel %.50q", r.Channel))
		default:
			f.grant(m, r)
		}
	}
}

func (m *member) refuse(r request, reason string) {
	m.send(fmt.Appendf(nil, `{"type":"error","id":%d,"message":%s}`, r.ID, quoted(reason)))
}

func quoted(text string) []byte {
	encoded, _ := json.Marshal(text) // a string always encodes
	return encoded
}
