package chaos

import (
	"encoding/json"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/gorilla/websocket"
)

// A line is one connection to a venue.
type line struct {
	venue  *Venue
	door   *door
	socket *websocket.Conn
	queue  chan frame
	ended  chan struct{}
	// stalledUntil is in Unix nanoseconds.
	stalledUntil atomic.Int64

	// These are guarded by the venue's lock.
	dropped bool
	// topics holds the last few updates of each subscription.
	topics map[topic][]string
	// armed holds the fault for each channel's next update.
	armed map[channel]string
}

// A frame is a pong, or text, or with neither only the place of a skip.
type frame struct {
	text          string
	pong          bool
	fault, detail string
}

func newLine(v *Venue, d *door, socket *websocket.Conn) *line {
	return &line{
		venue: v, door: d, socket: socket, queue: make(chan frame, 2048), ended: make(chan struct{}),
		topics: map[topic][]string{}, armed: map[channel]string{},
	}
}

func (l *line) String() string { return "line " + l.socket.RemoteAddr().String() }

func (l *line) drop() {
	l.dropped = true
	_ = l.socket.Close() // it may be closed already
}

// send gives up on a reader that is too far behind, as venues do.
func (l *line) send(f frame) {
	select {
	case l.queue <- f:
	default:
		l.drop()
	}
}

func (l *line) read() {
	v := l.venue
	defer v.locked(func() {
		l.drop()
		close(l.ended)
		v.lines = slices.DeleteFunc(v.lines, func(other *line) bool { return other == l })
		v.traffic.add(stamped(l, "closed"))
	})
	l.socket.SetPingHandler(func(text string) error {
		v.locked(func() { l.send(frame{text: text, pong: true}) })
		return nil
	})
	for {
		_, text, err := l.socket.ReadMessage()
		if err != nil {
			return
		}
		var r request
		if err := json.Unmarshal(text, &r); err != nil {
			v.world.fail(fmt.Errorf("venue %s was sent %q: %w", v.Name, text, err))
			return
		}
		v.locked(func() { l.answer(&r) })
	}
}

func (l *line) answer(r *request) {
	v := l.venue
	var greetings []string
	replies := v.Dialect.answer(r, func(t topic, subscribe bool) bool {
		listed := v.listings[t.symbol]
		switch {
		case !subscribe:
			delete(l.topics, t)
		case listed == nil, t.channel == "":
			return false
		case t.symbol == spare && v.delisted:
			v.applied("symbol refused", l.String())
			return false
		default:
			l.topics[t] = nil
			if v.Dialect.greets && t.channel != trades {
				greetings = append(greetings, v.Dialect.encode(v.present(listed, t.channel)))
			}
		}
		return true
	})
	for _, text := range append(replies, greetings...) {
		l.send(frame{text: text})
	}
}

// write counts a frame's fault only once it is out, since the line may end first.
func (l *line) write() {
	for {
		var f frame
		select {
		case f = <-l.queue:
		case <-l.ended:
			return
		}
		for l.isStalled() {
			select {
			case <-time.After(5 * time.Millisecond):
			case <-l.ended:
				return
			}
		}
		var err error
		switch {
		case f.pong:
			err = l.socket.WriteMessage(websocket.PongMessage, []byte(f.text))
		case f.text != "":
			err = l.socket.WriteMessage(websocket.TextMessage, []byte(f.text))
		}
		if err != nil {
			l.venue.locked(l.drop)
			return
		}
		if f.fault != "" {
			l.venue.locked(func() { l.venue.applied(f.fault, l.String()+" "+f.detail) })
		}
	}
}

func (l *line) isStalled() bool { return time.Now().UnixNano() < l.stalledUntil.Load() }

// offer sends an update if it is subscribed, spoilt by any fault that is armed. It reports whether
// that left the update out.
func (l *line) offer(u update, text string) (skipped bool) {
	earlier, subscribed := l.topics[u.topic]
	if !subscribed {
		return false
	}
	v, fault := l.venue, l.armed[u.channel]
	delete(l.armed, u.channel)
	f := frame{text: text}
	if fault != "" {
		f.fault, f.detail = fault, fmt.Sprintf("%s:%s %d", u.channel, u.symbol, u.n)
	}
	switch fault {
	case "":
		l.topics[u.topic] = append(earlier[max(0, len(earlier)-3):], text)
	case frameSkipped:
		f.text = ""
	case frameRepeated:
		l.send(frame{text: text})
		if len(earlier) > 0 && (u.channel == trades || v.Dialect.numbered) {
			f.text = earlier[v.dice.IntN(len(earlier))]
		}
	case frameCut:
		f.text = text[:1+v.dice.IntN(len(text)-1)]
	case frameImpossible:
		f.text = v.Dialect.encode(u.altered(func(l *level) { l.size = -1 }))
	case frameAltered:
		f.text = v.Dialect.encode(u.altered(func(l *level) { l.size += 7 }))
	}
	l.send(f)
	return fault == frameSkipped
}

// altered returns a copy with a change to the trade, or to the last bid that is sent.
func (u update) altered(change func(*level)) update {
	if u.channel == trades {
		change(&u.trade.level)
	} else {
		u.levels[0] = slices.Clone(u.levels[0])
		change(&u.levels[0][len(u.levels[0])-1])
	}
	return u
}
