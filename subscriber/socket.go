package subscriber

import (
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gorilla/websocket"
)

const (
	// maxSpill is far above one message, which is all that is written before a socket has drained.
	// Only pongs to a peer that reads nothing can reach it.
	maxSpill = 4 * maxMessage
	// closeGrace is how long spilled bytes may keep a closed socket open.
	closeGrace = 250 * time.Millisecond
	// fullAfter tells a write that had to wait for the peer from one that only took a goroutine.
	fullAfter = 10 * time.Millisecond
)

var (
	errSpillFull   = errors.New("the peer reads nothing")
	errDrainFailed = errors.New("a write panicked")
)

// A socketOwner runs a socket's goroutine, and is told whenever a spill has gone.
type socketOwner interface {
	spawn(work func())
	drained(wasFull bool)
}

// A socket is a connection whose Write, after stopBlocking, takes everything at once: what the
// kernel has no room for is spilled, and a goroutine sends it on. So each frame is written whole,
// whoever writes it, and no flusher waits for a peer.
type socket struct {
	net.Conn
	nonBlocking atomic.Bool
	draining    atomic.Bool // changes under mu
	owner       socketOwner

	mu        sync.Mutex
	direct    directSender
	corked    bool
	closeSent bool   // a close frame has been written; under TLS only gorilla knows
	held      []byte // while corked
	spill     []byte
	closing   bool
	hangUpAt  time.Time
	err       error
}

// stopBlocking changes Write for good.
func (s *socket) stopBlocking(owner socketOwner) {
	s.owner = owner
	s.direct.attach(s.Conn)
	s.nonBlocking.Store(true)
}

// unacknowledged returns how many bytes the kernel holds for the peer, and for how long the peer has had
// no room for any.
func (s *socket) unacknowledged() (bytes int, blocked time.Duration) {
	if !s.nonBlocking.Load() { // direct may not be attached yet
		return 0, 0
	}
	return s.direct.unacknowledged()
}

// congested reports whether a Write would only add to the spill.
func (s *socket) congested() bool { return s.draining.Load() }

func (s *socket) Write(p []byte) (int, error) {
	if !s.nonBlocking.Load() {
		return s.Conn.Write(p)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(p) > 0 && p[0] == finalFrame|websocket.CloseMessage { // each of gorilla's writes is one frame
		s.closeSent = true
	}
	if s.corked {
		s.held = append(s.held, p...)
	} else {
		s.send(p)
	}
	if s.err != nil {
		return 0, s.err
	}
	return len(p), nil
}

// sendFrame is Write for a frame of data that gorilla has not seen. None may follow a close frame, which
// gorilla also sends by itself, in answer to one or to a malformed frame.
func (s *socket) sendFrame(frame []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closeSent {
		return websocket.ErrCloseSent
	}
	s.send(frame)
	return s.err
}

// cork gathers writes in buffer until uncork, which makes one system call of TLS's many records.
func (s *socket) cork(buffer []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.corked, s.held = true, buffer[:0]
}

// uncork sends what was gathered, and hands the buffer back.
func (s *socket) uncork() (buffer []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.send(s.held)
	buffer, s.held, s.corked = s.held, nil, false
	return buffer
}

func (s *socket) send(p []byte) {
	if s.err != nil || len(p) == 0 {
		return
	}
	if !s.draining.Load() {
		// Whatever stopped the kernel, the drain's ordinary write will wait it out or report it.
		if p = p[s.direct.send(p):]; len(p) == 0 {
			return
		}
		s.draining.Store(true)
		s.owner.spawn(s.drain)
	}
	if len(s.spill)+len(p) > maxSpill {
		s.err = errSpillFull
		return
	}
	s.spill = append(s.spill, p...)
}

func (s *socket) drain() {
	began, finished := time.Now(), false
	defer func() {
		if !finished { // or Close would leave the socket open for this drain to close
			s.takeSpill(errDrainFailed)
		}
	}()
	var err error
	for spill := s.takeSpill(nil); spill != nil; spill = s.takeSpill(err) {
		_, err = s.Conn.Write(spill)
	}
	finished = true
	s.owner.drained(err == nil && time.Since(began) >= fullAfter)
}

// takeSpill returns what to write next, given how the last write went, or ends the drain.
func (s *socket) takeSpill(err error) (spill []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if spill, s.spill = s.spill, nil; err != nil {
		spill, s.err = nil, err
	}
	if spill == nil {
		s.draining.Store(false)
		if s.closing {
			_ = s.Conn.Close() // Close has returned already
		}
	}
	return spill
}

// hangUpBy makes reads and writes fail at that time, unless an earlier one has been set.
func (s *socket) hangUpBy(at time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.hangUpAt.IsZero() || at.Before(s.hangUpAt) {
		s.hangUpAt = at
		_ = s.SetDeadline(at) // fails only if the socket is closed already
	}
}

// SetWriteDeadline does nothing once writes cannot block.
func (s *socket) SetWriteDeadline(t time.Time) error {
	if s.nonBlocking.Load() {
		return nil
	}
	return s.Conn.SetWriteDeadline(t)
}

// CloseWrite lets net/http finish an error reply before it hangs up.
func (s *socket) CloseWrite() error {
	if half, ok := s.Conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return errors.ErrUnsupported
}

// Close gives spilled bytes, which may end in a close frame, a moment to leave.
func (s *socket) Close() error {
	defer s.hangUpBy(time.Now().Add(closeGrace))
	s.mu.Lock()
	defer s.mu.Unlock()
	s.send(s.held)
	s.err, s.closing = net.ErrClosed, true
	if s.draining.Load() {
		return nil // the drain closes it
	}
	return s.Conn.Close()
}
