// Package bell lets one goroutine tell another that there is work, without waiting for it.
package bell

import "context"

// A Bell wakes one goroutine that receives from it, now or later. Make one with New.
type Bell chan struct{}

// New returns a bell that has not been rung.
func New() Bell { return make(Bell, 1) }

// Ring never blocks. Rings that have not been heard merge into one.
func (b Bell) Ring() {
	select {
	case b <- struct{}{}:
	default:
	}
}

// Await returns when the bell has been rung or ctx has ended.
func (b Bell) Await(ctx context.Context) {
	select {
	case <-b:
	case <-ctx.Done():
	}
}
