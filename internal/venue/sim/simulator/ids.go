package simulator

import "sync"

// idBlock is long enough that the validator takes a move to the next block for a new count, and
// not for so many lost trades.
const idBlock = 1_000_000_000

// spentIDs outlives each exchange, as the validator's memory of a restarted feed does. If ids began
// at 1 again, it would drop the new trades as repeats.
var spentIDs idHistory

// An idHistory knows the highest trade id of the exchanges that have closed.
type idHistory struct {
	mu      sync.Mutex
	highest int64
}

func (h *idHistory) note(id int64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.highest = max(h.highest, id)
}

// base returns the id after which a new exchange counts: 0 at first, and then the start of a block
// that is at least half a block away.
func (h *idHistory) base() int64 {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.highest == 0 {
		return 0
	}
	return (h.highest + idBlock + idBlock/2) / idBlock * idBlock
}
