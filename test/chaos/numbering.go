package chaos

import "fmt"

type position struct {
	stream, epoch string
	seq           int64
}

// A meaning tells an object from any other of its stream.
type meaning struct {
	Type string
	// Number is the venue's, and 0 for a gap.
	Number int64
}

// CompareClients makes it a breach for one seq to stand for two objects, whoever is sent them. The world
// then remembers every seq.
func (w *World) CompareClients() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.numbered = map[position]meaning{}
}

// compare follows the view's taking of the object.
func (v *view) compare(o *object) error {
	w := v.venue.world
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.numbered == nil {
		return nil
	}
	at, got := position{v.name(), v.epoch, o.Seq}, meaning{Type: o.Type}
	if o.Type != "gap" {
		got.Number = v.number
	}
	if first, found := w.numbered[at]; found && first != got {
		return fmt.Errorf("seq %d of epoch %s is %+v, and was %+v at another client", o.Seq, v.epoch, got, first)
	}
	w.numbered[at] = got
	return nil
}
