package history

import (
	"bytes"
	"slices"

	"github.com/tickd/tickd/broadcast"
	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/market"
)

// A sighting is where a symbol's trades stood, in their epoch, when one of its candles was published.
type sighting struct {
	// first and last are trade objects, or nil.
	first, last []byte
	// atStatus was the last when their newest status began, at since.
	atStatus []byte
	since    int64
	// trusted means that this status serves a value.
	trusted bool
	// fromStart means that first is the epoch's own first, and lossy that a gap has followed it.
	fromStart, lossy bool
}

// witnesses are by stream of trades, and under the hub's lock.
type witnesses map[market.Stream]*witness

// A witness follows a stream of trades, kept or not, for the sake of its candles. It queues nothing.
type witness struct {
	sighting
	all   witnesses
	id    market.Stream
	begun bool
	// kept is nil unless the trades have history themselves.
	kept broadcast.Tap
}

func tradesOf(id market.Stream) market.Stream {
	id.Channel = market.Trades
	return id
}

func (all witnesses) add(id market.Stream, kept broadcast.Tap) *witness {
	all[id] = &witness{all: all, id: id, kept: kept}
	return all[id]
}

// sight returns nil if no trade has been seen.
func (all witnesses) sight(trades market.Stream) *sighting {
	if w := all[trades]; w != nil && w.first != nil {
		return new(w.sighting)
	}
	return nil
}

func isTrade(object []byte) bool { return bytes.HasPrefix(object, []byte(`{"type":"trade"`)) }

func (w *witness) Object(object []byte) {
	if !w.begun {
		w.begun, w.fromStart = true, seqOf(object) == 1
	}
	if !isTrade(object) {
		w.lossy = w.first != nil
	} else if w.last = object; w.first == nil {
		w.first = slices.Clone(object) // or it would keep its neighbours in memory for good
	}
	if w.kept != nil {
		w.kept.Object(object)
	}
}

func (w *witness) LastValue(object []byte) {
	if w.lossy = w.first != nil; w.kept != nil { // this node has been given no word of what came before it
		w.kept.LastValue(object)
	}
}

func (w *witness) Status(status record.Status, since int64) {
	if w.atStatus, w.since, w.trusted = slices.Clone(w.last), since, status.ServesValue(); status.State == market.Removed {
		w.leave()
	}
	if w.kept != nil {
		w.kept.Status(status, since)
	}
}

func (w *witness) Close(reason string) {
	if w.leave(); w.kept != nil {
		w.kept.Close(reason)
	}
}

func (w *witness) leave() {
	if w.all[w.id] == w {
		delete(w.all, w.id)
	}
}
