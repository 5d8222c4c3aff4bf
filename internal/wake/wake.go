// Package wake lets one goroutine tell another that there is work, without waiting for it.
package wake

// A Signal wakes one goroutine that receives from it, now or later. Make one with NewSignal.
type Signal chan struct{}

// NewSignal returns a signal that has not been sent.
func NewSignal() Signal { return make(Signal, 1) }

// Send never blocks. Signals that have not been received merge into one.
func (s Signal) Send() {
	select {
	case s <- struct{}{}:
	default:
	}
}
