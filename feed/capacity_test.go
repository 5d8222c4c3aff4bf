package feed

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

// capAt has the venue refuse any request that would pass a number of topics, and returns what it holds.
func (r *rig) capAt(capacity int) func() []string {
	var mu sync.Mutex
	held := map[string]bool{}
	r.protocol, r.settings.Channels = dialect{opening: venue.Opening{Acks: venue.InOrder}}, []market.Channel{market.Trades, market.Quotes}
	r.venue.onCall = func(p *peer, c call) {
		mu.Lock()
		defer mu.Unlock()
		if c.Op == "sub" && len(held)+len(c.Symbols) > capacity {
			p.tell(venue.Notice{Kind: venue.Full, Capacity: 4, Reason: "too many"})
			return
		}
		for _, symbol := range c.Symbols {
			if topic := fmt.Sprintf("%s %.1s", symbol, c.Channel); c.Op == "sub" {
				held[topic] = true
			} else {
				delete(held, topic)
			}
		}
		p.accept(c)
	}
	return func() []string {
		mu.Lock()
		defer mu.Unlock()
		return slices.Sorted(maps.Keys(held))
	}
}

func TestAFullConnectionServesWholeSymbolsAndFillsRoomThatComesFree(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		r.settings.Symbols = []string{"A", "B", "C", "D"}
		held := r.capAt(4)
		r.start()
		r.pass(time.Minute)
		r.want("calls", r.calls(), []string{"sub trades A,B,C,D", "sub quotes A,B,C,D", "unsub trades C,D", "sub quotes A,B"})
		last := r.last(frame.Refused)
		r.wantText("reason", last.Reason, "too many")
		r.want("the last refusal, after any trailing data", r.when(last), trailingData)

		r.pass(5 * time.Minute)
		r.want("calls after a retry", r.calls()[4:], []string{"sub trades C"})
		r.settings.Symbols = []string{"B", "C", "D"}
		r.feed.Update(r.settings)
		r.pass(time.Hour)
		r.want("held", held(), []string{"B q", "B t", "C q", "C t"})
	})
}

func TestACapThatIsSmallerThanItSaysEndsInRefusalsAndNoLoop(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		r.settings.Symbols = []string{"A", "B"}
		held := r.capAt(2)
		r.start()
		r.pass(time.Minute)
		r.want("held and refused", [][]string{held(), r.symbols(frame.Refused)}, [][]string{{"A t", "B t"}, {"A", "B"}})
		r.wantBetween("calls", len(r.calls()), 2, 4)
	})
}
