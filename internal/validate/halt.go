package validate

import (
	"cmp"
	"strings"
	"time"

	"github.com/tickd/tickd/internal/channel"
	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/market"
)

// latePrints is how long after a halt a trade may still be the late report of one from before it.
const latePrints = int64(time.Minute)

// A halt is the venue's word that a symbol is not trading.
type halt struct {
	reason string
	since  int64
	// unsure means that the venue's word of its end may have been missed, so a new trade ends it.
	unsure bool
}

func (sym *symbol) mayMissResume() {
	if sym.halt != nil {
		sym.halt.unsure = true
	}
}

func (h *halt) isEndedBy(e *event.Event) bool {
	return h != nil && h.unsure && e.Kind == event.Trade && e.Time > h.since+latePrints
}

// checkHalt begins or ends the symbol's halt, if the event does.
func (sym *symbol) checkHalt(e *event.Event) {
	if e.Kind != event.Halt && e.Kind != event.Resume && !sym.halt.isEndedBy(e) {
		return
	}
	resumed := sym.halt != nil && e.Kind != event.Halt
	sym.halt = nil
	if e.Kind == event.Halt {
		sym.halt = &halt{reason: strings.Clone(e.Reason), since: cmp.Or(e.Time, e.Received)}
	}
	var inSync *stream
	for _, s := range sym.streams {
		if !resumed || !s.condition.Actionable() {
			s.announce()
			continue
		}
		if s.channel.Keeps == channel.Book {
			inSync = s
		}
		s.set(market.Waiting, "trading has resumed") // a value from before the halt no longer holds
	}
	if inSync != nil { // but a book has been kept up throughout
		inSync.checker.restate()
	}
}
