package budget

import (
	"sort"
	"time"

	"github.com/tickd/tickd/internal/venue"
)

// A Window remembers what was spent when, to keep within rates over any span of time. A token
// bucket would not do: it lets a full burst and its refill fall into the same span. The zero value
// is ready, and is not safe for concurrent use.
type Window struct {
	spent []spending
	total int
	// memory is the longest span that has been asked about.
	memory time.Duration
}

type spending struct {
	at time.Time
	// before is all the weight that was spent earlier.
	before int
}

// Delay returns how long after now weight may be spent within every rate. A weight above a rate's
// whole count must wait for an empty span.
func (w *Window) Delay(now time.Time, weight int, rates ...venue.Rate) time.Duration {
	var delay time.Duration
	for _, rate := range rates {
		if rate.Count <= 0 {
			continue
		}
		w.memory = max(w.memory, rate.Per)
		mayStay := sort.Search(len(w.spent), func(i int) bool {
			return w.total-w.spent[i].before+weight <= rate.Count
		})
		if mayStay > 0 {
			delay = max(delay, w.spent[mayStay-1].at.Add(rate.Per).Sub(now))
		}
	}
	return delay
}

// Spend records weight, which Delay has allowed, at now.
func (w *Window) Spend(now time.Time, weight int) {
	for len(w.spent) > 0 && now.Sub(w.spent[0].at) >= w.memory {
		w.spent = w.spent[1:]
	}
	w.spent = append(w.spent, spending{at: now, before: w.total})
	w.total += weight
}
