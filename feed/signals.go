package feed

import "sync"

// A bell wakes one goroutine. Ringing never blocks, and rings merge.
type bell chan struct{}

func newBell() bell { return make(bell, 1) }

func (b bell) ring() {
	select {
	case b <- struct{}{}:
	default:
	}
}

// A milestone is passed once, and can be waited for.
type milestone struct {
	passed chan struct{}
	pass   func()
}

func newMilestone() milestone {
	passed := make(chan struct{})
	return milestone{passed: passed, pass: sync.OnceFunc(func() { close(passed) })}
}

func (m milestone) isPassed() bool {
	select {
	case <-m.passed:
		return true
	default:
		return false
	}
}
