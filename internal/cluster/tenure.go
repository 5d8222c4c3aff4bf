package cluster

import (
	"maps"
	"slices"
	"sync"
	"time"
)

// Each hold is counted from before the owner sent what earned it, and ends before the right of any other
// node begins. So nodes need no common clock.
const (
	// A lease that is not renewed expires after leaseTTL, and its holder stops after leaseHold.
	leaseTTL, leaseHold = 6 * time.Second, 4500 * time.Millisecond
	// A standby that the lease names may take it after takeAfter, if it has seen neither a renewal nor a
	// journal. The holder stops after shortHold.
	takeAfter, shortHold = 2250 * time.Millisecond, 2 * time.Second
	// longestHold is how long promises alone keep a term going. It outlasts an election in JetStream.
	longestHold = 20 * time.Second
	// standbyGone is how long a standby may be silent before the next renewal leaves it out.
	standbyGone = time.Second
)

// A tenure works out for how long no other node can have a feed. It has two kinds of evidence: renewals,
// and each standby's promise not to ask for the lease within takeAfter of a journal. Its times are ages
// of the term. It is safe for concurrent use.
type tenure struct {
	began time.Time

	mu sync.Mutex
	// promised is the newest promise of any standby, even one that has left the rivals.
	renewed, promised time.Duration
	rivals            map[string]*rival // by node id
	// unannounced means that some node may ask for the lease, and makes no promises.
	unannounced, over bool
}

// A rival is a standby, as a tenure knows it.
type rival struct {
	heard, promised time.Duration
	// named means that the stored lease may name it.
	named bool
}

func newTenure() *tenure { return &tenure{began: time.Now(), rivals: map[string]*rival{}} }

func (t *tenure) age() time.Duration { return time.Since(t.began) }

// left returns how long the term may go on. Once that is 0, it stays so.
func (t *tenure) left() (left time.Duration) {
	t.change(func() { left = t.until() - t.age() })
	return max(left, 0)
}

// change calls do under the lock, unless the term is over.
func (t *tenure) change(do func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.over = t.over || t.until() <= t.age(); !t.over {
		do()
	}
}

func (t *tenure) until() time.Duration {
	until := t.renewed + leaseHold
	if len(t.rivals) > 0 && !t.unannounced {
		promised := t.renewed + longestHold
		for _, r := range t.rivals {
			promised = min(promised, r.promised+shortHold)
		}
		until = max(until, promised)
	}
	for _, r := range t.rivals {
		if r.named {
			until = min(until, max(t.renewed, r.promised)+shortHold)
		}
	}
	return until
}

func (t *tenure) end() { t.change(func() { t.over = true }) }

func (t *tenure) noteUnannounced(some bool) { t.change(func() { t.unannounced = some }) }

// noteStandby takes a standby's word. Promised is the age of the journal that it has heard, or 0.
func (t *tenure) noteStandby(id string, promised time.Duration) {
	t.change(func() {
		if t.rivals[id] == nil {
			t.rivals[id] = new(rival)
		}
		r := t.rivals[id]
		r.heard, r.promised, t.promised = t.age(), max(r.promised, promised), max(t.promised, promised)
	})
}

// heirs returns the standbys that are in touch both ways.
func (t *tenure) heirs() (ids []string) {
	t.change(func() {
		for id, r := range t.rivals {
			if r.promised > 0 && t.age()-r.promised < standbyGone {
				ids = append(ids, id)
			}
		}
	})
	slices.Sort(ids)
	return ids
}

// mayHaveHeirs reports whether an owner that has waited so long for an heir should wait on: one may only have
// stalled, or a standby has hardly had the time to promise.
func (t *tenure) mayHaveHeirs(waited time.Duration) (may bool) {
	t.change(func() {
		stalled := t.promised > 0 && t.age()-t.promised < standbySilence
		may = stalled || waited <= standbyGone && (len(t.rivals) > 0 || t.age() < standbyGone)
	})
	return may
}

// renewal returns whom the renewal that is about to be sent names, and what to call if it is stored.
func (t *tenure) renewal() (heirs []string, stored func()) {
	heirs, sent := t.heirs(), t.age()
	t.change(func() {
		for id, r := range t.rivals {
			r.named = r.named || slices.Contains(heirs, id)
		}
	})
	return heirs, func() {
		t.change(func() {
			t.renewed = sent
			maps.DeleteFunc(t.rivals, func(id string, r *rival) bool {
				r.named = slices.Contains(heirs, id)
				return !r.named && sent-r.heard > standbyGone
			})
		})
	}
}

// isOnPromises reports whether the lease may have expired in the bucket while the term went on.
func (t *tenure) isOnPromises() (is bool) {
	t.change(func() { is = t.age() > t.renewed+leaseHold })
	return is
}
