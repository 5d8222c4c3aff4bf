package chaos

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/tickd/tickd/internal/testkit/venuetest"
)

// A line is one connection to a venue.
type line struct {
	*venuetest.Conn
	venue  *Venue
	server *venuetest.Venue
	opened time.Time
	queue  chan frame

	// These are guarded by the venue's lock.
	dropped      bool
	stalledUntil time.Time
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
	queued        time.Time
}

func newLine(v *Venue, server *venuetest.Venue, conn *venuetest.Conn) *line {
	return &line{
		Conn: conn, venue: v, server: server, opened: time.Now(), queue: make(chan frame, 2048),
		topics: map[topic][]string{}, armed: map[channel]string{},
	}
}

func (l *line) String() string { return "line " + l.Conn.String() }

func (l *line) drop() {
	l.dropped = true
	l.Drop()
}

// send gives up on a reader that is too far behind, as venues do.
func (l *line) send(f frame) {
	f.queued = time.Now()
	select {
	case l.queue <- f:
	default:
		l.drop()
	}
}

func (l *line) serve() {
	v := l.venue
	v.locked(func() {
		v.lines = append(v.lines, l)
		v.traffic.add(stamped(l, "opened"))
	})
	defer v.locked(func() {
		v.lines = slices.DeleteFunc(v.lines, func(other *line) bool { return other == l })
		v.traffic.add(stamped(l, "closed"))
	})
	go l.write()
	l.Listen(
		func(request string) { v.locked(func() { l.answer(request) }) },
		func(ping string) { v.locked(func() { l.send(frame{text: ping, pong: true}) }) },
	)
}

func (l *line) answer(text string) {
	v, r := l.venue, new(request)
	if err := json.Unmarshal([]byte(text), r); err != nil {
		v.world.fail(fmt.Errorf("venue %s was sent %q: %w", v.Name, text, err))
		return
	}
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
			greetings = append(greetings, v.greeting(listed, t.channel))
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
		case <-l.Closed():
			return
		}
		for !l.isDue(f) {
			select {
			case <-time.After(5 * time.Millisecond):
			case <-l.Closed():
				return
			}
		}
		if f.pong && !l.Pong(f.text) || !f.pong && f.text != "" && !l.Send(f.text) {
			l.venue.locked(l.drop)
			return
		}
		if f.fault != "" {
			l.venue.locked(func() { l.venue.applied(f.fault, l.String()+" "+f.detail) })
		}
	}
}

// isDue reports whether neither a stall nor a venue at half speed holds the frame back.
func (l *line) isDue(f frame) bool {
	v := l.venue
	v.mu.Lock()
	defer v.mu.Unlock()
	var behind time.Duration
	if !v.slowSince.IsZero() {
		behind = min(f.queued.Sub(v.slowSince), f.queued.Sub(l.opened))
	}
	return time.Since(f.queued) >= behind && time.Now().After(l.stalledUntil)
}

// offer sends an update if it is subscribed, spoilt by any fault that is armed. It reports whether
// that left the update out.
func (l *line) offer(u update, text string) (skipped bool) {
	earlier, subscribed := l.topics[u.topic]
	if !subscribed {
		return false
	}
	v, fault := l.venue, l.armed[u.channel]
	delete(l.armed, u.channel)
	if fault == frameSkipped && u.channel == trades && v.Candles && len(earlier) == 0 {
		fault = "" // nothing can show the loss of a trade before the first id of a run
	}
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
		if len(earlier) > 0 && (u.channel == trades || v.Dialect.numbered && u.channel != marks) {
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
	if u.channel.isLog() {
		change(&u.trade.level)
	} else {
		u.levels[0] = slices.Clone(u.levels[0])
		change(&u.levels[0][len(u.levels[0])-1])
	}
	return u
}
