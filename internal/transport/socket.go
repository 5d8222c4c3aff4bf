package transport

import (
	"errors"
	"net"
	"os"
	"sync/atomic"
	"time"
)

// A Socket is a connection that reports when it has nothing to read, which bounds how long the
// data read after that has waited.
type Socket struct {
	net.Conn
	read  func([]byte) (int, error)
	every atomic.Int64
	reads uint64
	// ownsDeadline is false during a handshake, which may set a deadline of its own.
	ownsDeadline atomic.Bool
}

// NewSocket wraps conn. Read calls empty with a time after which all unread data arrived.
func NewSocket(conn net.Conn, empty func(time.Time)) *Socket {
	read := exactReader(conn, empty)
	if read == nil {
		read = portableReader(conn, empty)
	}
	return &Socket{Conn: conn, read: read}
}

// CheckEmptyEvery is as Conn says. From its first call on, the read deadline is the socket's own.
func (s *Socket) CheckEmptyEvery(every time.Duration) {
	s.every.Store(int64(every))
	s.ownsDeadline.Store(true)
	_ = s.SetReadDeadline(time.Now()) // wakes Read, which meets any error itself
}

// Read looks again at intervals, or a long wait for data could not be told from a paused process.
func (s *Socket) Read(p []byte) (int, error) {
	for s.reads++; ; {
		n, err := s.read(p)
		if err == nil || !errors.Is(err, os.ErrDeadlineExceeded) || !s.ownsDeadline.Load() {
			return n, err
		}
		var deadline time.Time
		every := s.every.Load()
		if every > 0 {
			deadline = time.Now().Add(time.Duration(every))
		}
		_ = s.SetReadDeadline(deadline) // the next read meets any error
		if now := s.every.Load(); now != every {
			s.CheckEmptyEvery(time.Duration(now)) // its wake-up was just overwritten
		}
	}
}

// Reads is for the goroutine that reads.
func (s *Socket) Reads() uint64 { return s.reads }

// portableReader takes a read that did not fill its buffer to have emptied the socket.
func portableReader(conn net.Conn, empty func(time.Time)) func([]byte) (int, error) {
	var emptied time.Time
	return func(p []byte) (int, error) {
		if !emptied.IsZero() {
			empty(emptied)
		}
		began := time.Now()
		n, err := conn.Read(p)
		if n < len(p) {
			emptied = began
		}
		return n, err
	}
}
