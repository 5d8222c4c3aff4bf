package daemon

import (
	"context"
	"errors"
	"sync"

	"github.com/tickd/tickd/feed"
	"github.com/tickd/tickd/supervise"
)

// A feedChild is a feed's place in the tree. While an operator has it stopped, its source can be
// replaced without starting it.
type feedChild struct {
	mu     sync.Mutex
	source feed.Source
	latest context.Context // of the newest run, or nil
}

func (c *feedChild) Serve(ctx context.Context) error {
	c.mu.Lock()
	c.latest = ctx
	source := c.source
	c.mu.Unlock()
	return source.Serve(ctx)
}

// replaceIfStopped reports whether it called build. A start waits until that has returned.
func (c *feedChild) replaceIfStopped(build func() feed.Source) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.latest == nil || !errors.Is(context.Cause(c.latest), supervise.ErrTerminated) {
		return false
	}
	c.source = build()
	return true
}
