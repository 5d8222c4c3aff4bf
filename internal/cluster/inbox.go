package cluster

import (
	"context"
	"sync/atomic"

	"github.com/nats-io/nats.go"
)

// inboxBytes may wait for the follower. Messages beyond are dropped, and repaired by a sync, so there
// must be room for a large feed's state and all that is sent while that is applied.
const inboxBytes = 256 << 20

// An inbox is a queue of messages, in the order in which NATS sends them, that is bounded in bytes. The
// client library bounds a channel only by count.
type inbox struct {
	// arriving is short, since its reader does nothing but move messages on.
	arriving, waiting chan *nats.Msg
	bytes             atomic.Int64
}

func newInbox() *inbox {
	return &inbox{arriving: make(chan *nats.Msg, 1<<12), waiting: make(chan *nats.Msg, 1<<16)}
}

// fill moves messages to waiting until ctx ends. Whoever takes one from there must call release.
func (in *inbox) fill(ctx context.Context) error {
	for {
		select {
		case message := <-in.arriving:
			if in.bytes.Load() < inboxBytes && len(in.waiting) < cap(in.waiting) {
				in.bytes.Add(int64(len(message.Data)))
				in.waiting <- message
			}
		case <-ctx.Done():
			return nil
		}
	}
}

func (in *inbox) release(message *nats.Msg) { in.bytes.Add(-int64(len(message.Data))) }
