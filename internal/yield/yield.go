// Package yield lets long work make way for market data. Go's scheduler gives a busy goroutine 10 ms
// at a time, and on a busy core looks at the network only that often, even after runtime.Gosched.
package yield

import (
	"iter"
	"time"
)

const (
	// Stint is how long work may go on before it makes way.
	Stint = 500 * time.Microsecond
	// steps of a loop share one look at the clock.
	steps = 64
)

// A Pacer times stints. Its zero value starts one with the first Step.
type Pacer struct {
	began time.Time
}

// Step makes way if a stint has passed. No lock should be held.
func (p *Pacer) Step() {
	if p.began.IsZero() {
		p.began = time.Now()
	} else if time.Since(p.began) >= Stint {
		ToNetwork()
		p.began = time.Now()
	}
}

// All is slices.All, in stints.
func All[T any](items []T) iter.Seq2[int, T] {
	return func(yield func(int, T) bool) {
		var pacer Pacer
		for i, item := range items {
			if i%steps == steps-1 {
				pacer.Step()
			}
			if !yield(i, item) {
				return
			}
		}
	}
}
