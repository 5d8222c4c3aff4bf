package session

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/tickd/tickd/internal/transport"
	"github.com/tickd/tickd/internal/venue/itch/wire"
)

const (
	// soupBeat is a little under the second that a client may be idle.
	soupBeat    = 900 * time.Millisecond
	goodbyeWait = 100 * time.Millisecond
	// batchSize is the size up to which messages that have come together stay together.
	batchSize = 16 << 10
)

var errNoSession = errors.New("the venue does not have the session that was asked for")

// A soup is a SoupBinTCP connection that has logged in.
type soup struct {
	socket *transport.Socket
	in     *bufio.Reader
	// empty is a time before all that is unread arrived.
	empty   time.Time
	session wire.Session
	next    uint64
	// last means that the session has ended.
	last bool
}

// logIn gives up when ctx ends.
func (t Transport) logIn(ctx context.Context, address string, session wire.Session, next uint64) (*soup, error) {
	raw, err := t.Network.Dial(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	s := &soup{empty: time.Now()}
	s.socket = transport.NewSocket(raw, func(at time.Time) { s.empty = at })
	s.in = bufio.NewReaderSize(s.socket, wire.SoupBuffer)
	defer context.AfterFunc(ctx, func() { _ = raw.Close() })()
	if _, err = raw.Write(wire.SoupLogin(t.User, t.Password, session, next)); err == nil {
		err = s.awaitAnswer()
	}
	if err != nil {
		_ = raw.Close()
		return nil, err
	}
	return s, nil
}

func (s *soup) awaitAnswer() error {
	for {
		kind, body, err := wire.ReadSoup(s.in)
		switch {
		case err != nil:
			return explain(err)
		case kind == wire.SoupAccepted:
			s.session, s.next, err = wire.ParseAccepted(body)
			return err
		case kind == wire.SoupRejected && string(body) == "S":
			return errNoSession
		case kind == wire.SoupRejected:
			return &transport.DeniedError{Reason: "not authorised"}
		case kind != wire.SoupText && kind != wire.SoupHeartbeat:
			return errors.New("the answer to the login is not SoupBinTCP")
		}
	}
}

func explain(err error) error {
	if errors.Is(err, io.EOF) {
		return errors.New("the venue closed the connection")
	}
	return fmt.Errorf("connection lost: %w", err)
}

// read returns the messages that have come, or none for a heartbeat and for the session's end.
func (s *soup) read() (wire.Packet, error) {
	p := wire.Packet{Session: s.session, First: s.next}
	for beat := false; !beat && p.Count == 0 || wire.HasSoup(s.in) && len(p.Messages) < batchSize; {
		kind, body, err := wire.ReadSoup(s.in)
		if err != nil {
			return p, explain(err)
		}
		if kind == wire.SoupMessage {
			p.Count, p.Messages = p.Count+1, wire.AppendMessage(p.Messages, body)
			s.next++
		} else if s.last = kind == wire.SoupEnd; s.last {
			break
		}
		beat = beat || kind == wire.SoupHeartbeat
	}
	p.Last = s.last
	return p, nil
}

// beat sends heartbeats until ctx ends. A write that fails ends nothing, since the reader meets the same fault.
func (s *soup) beat(ctx context.Context) {
	beats := time.NewTicker(soupBeat)
	defer beats.Stop()
	for {
		select {
		case <-beats.C:
			_, _ = s.socket.Write(wire.SoupPacket(wire.SoupClientHeartbeat, ""))
		case <-ctx.Done():
			return
		}
	}
}

func (s *soup) logOut() {
	_ = s.socket.SetWriteDeadline(time.Now().Add(goodbyeWait)) // it is only a courtesy
	_, _ = s.socket.Write(wire.SoupPacket(wire.SoupLogout, ""))
}
