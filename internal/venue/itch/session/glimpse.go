package session

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tickd/tickd/internal/transport"
	"github.com/tickd/tickd/internal/venue/itch/wire"
	"github.com/tickd/tickd/supervise"
)

// glimpseSilence is how long GLIMPSE may take to give its next message.
const glimpseSilence = 15 * time.Second

// endOfSnapshot is the type of GLIMPSE's last message.
const endOfSnapshot = 'G'

// A glimpse is a snapshot that is being fetched.
type glimpse struct {
	parts  chan part
	cancel context.CancelCauseFunc
}

// A part has messages, or the number to go on from, or an error.
type part struct {
	messages []byte
	number   uint64
	err      error
}

func (g *glimpse) partsOrNil() <-chan part {
	if g == nil {
		return nil
	}
	return g.parts
}

// reviewSnapshot starts and stops the fetch. Its parts take turns with the live messages, so that neither
// holds the other up.
func (c *conn) reviewSnapshot() {
	parts := c.glimpse.partsOrNil()
	if c.gavePart {
		parts = nil
	}
	select {
	case <-c.repair:
		c.sequencer.Repair()
	case next := <-parts:
		c.takePart(next)
	default:
	}
	if c.glimpse != nil && !c.sequencer.IsFetching() {
		c.glimpse.cancel(nil)
		c.glimpse = nil
	}
	if c.failure != nil || c.denial != "" || !c.sequencer.BeginSnapshot() {
		return
	}
	ctx, cancel := context.WithCancelCause(c.ctx)
	g := &glimpse{parts: make(chan part), cancel: cancel}
	c.glimpse = g
	supervise.Go(ctx, func(ctx context.Context) error {
		g.give(ctx, c.fetch(ctx, g))
		return nil
	})
}

func (c *conn) takePart(p part) {
	denied, isDenied := errors.AsType[*transport.DeniedError](p.err)
	switch joining := c.sequencer.IsJoining(); {
	case !c.sequencer.IsFetching():
	case isDenied && joining:
		c.denial = "GLIMPSE: " + denied.Reason
	case isDenied:
		c.sequencer.SnapshotDenied("GLIMPSE refused the credentials")
	case p.err != nil && joining: // there is nothing to serve, so it is the breaker's business
		c.failure = fmt.Errorf("a start in mid-day needs a snapshot, and GLIMPSE failed: %w", p.err)
	case p.err != nil:
		c.sequencer.SnapshotFailed(p.err.Error())
	case p.number > 0:
		c.sequencer.SnapshotArrived(p.number)
	default:
		c.sequencer.SnapshotPart(p.messages)
	}
}

func (g *glimpse) give(ctx context.Context, p part) {
	select {
	case g.parts <- p:
	case <-ctx.Done():
	}
}

// fetch gives the snapshot's messages, and returns its last part.
func (t Transport) fetch(wanted context.Context, g *glimpse) part {
	ctx, cancel := context.WithCancelCause(wanted)
	defer cancel(nil)
	silence := time.AfterFunc(glimpseSilence, func() { cancel(fmt.Errorf("nothing came for %v", glimpseSilence)) })
	defer silence.Stop()
	failed := func(err error) part {
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		return part{err: err}
	}

	s, err := t.logIn(ctx, hostOf(t.Servers.Snapshot), wire.Session{}, 1)
	if err != nil {
		return failed(err)
	}
	context.AfterFunc(ctx, func() { _ = s.socket.Close() })
	defer s.logOut()
	if s.next != 1 {
		return part{err: fmt.Errorf("it began at message %d, and not at 1", s.next)}
	}
	supervise.Go(ctx, func(ctx context.Context) error {
		s.beat(ctx)
		return nil
	})
	for !s.last {
		packet, err := s.read()
		if err != nil {
			return failed(err)
		}
		messages, end := cutAtEnd(packet.Messages)
		if len(messages) > 0 {
			silence.Stop() // the wait for the pipeline is not the server's
			g.give(ctx, part{messages: messages})
			silence.Reset(glimpseSilence)
		}
		if end != nil {
			number, err := wire.ParseNumber(end[1:])
			return part{number: number, err: err}
		}
	}
	return part{err: errors.New("it ended without the number to go on from")}
}

// cutAtEnd returns the messages before the snapshot's last, and that one if it is among them.
func cutAtEnd(messages []byte) (before, end []byte) {
	for rest := messages; len(rest) > 0; {
		message, after, _ := wire.Next(rest)
		if len(message) > 0 && message[0] == endOfSnapshot {
			return messages[:len(messages)-len(rest)], message
		}
		rest = after
	}
	return messages, nil
}
