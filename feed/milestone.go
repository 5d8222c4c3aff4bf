package feed

import "sync"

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
