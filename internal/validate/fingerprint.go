package validate

import (
	"math"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/market"
)

// A fingerprint stands for a trade's price, size and side, and so tells a repeat from another trade with
// the same id. It leaves out the time, which a venue may give anew. It is 0 if unknown.
type fingerprint uint32

func fingerprintOf(e *event.Event) fingerprint {
	if e.Kind != event.Trade {
		return 0
	}
	const spread = 0x9e3779b97f4a7c15
	mixed := math.Float64bits(e.Price.Float64())
	mixed = (mixed^mixed>>32)*spread ^ math.Float64bits(e.Size.Float64())
	if e.Side == market.Buy {
		mixed++
	}
	return fingerprint((mixed^mixed>>32)*spread>>32) | 1
}

func (f fingerprint) differsFrom(other fingerprint) bool { return f != 0 && other != 0 && f != other }

// hasNoID reports whether the trade's id is the placeholder that some venues give.
func hasNoID(e *event.Event) bool { return e.ID == "0" }

// recentSerials holds a stream's newest trades, each as the low half of its serial above its fingerprint.
// Its JSON is part of the checkpoint.
type recentSerials [16]uint64

// add leaves out a fetched trade, since REST may list singly the fills that a slow line will bring merged.
func (r *recentSerials) add(e *event.Event) {
	if !e.Backfill {
		r[e.Serial.Last%uint64(len(r))] = e.Serial.Last<<32 | uint64(fingerprintOf(e))
	}
}

// of returns the fingerprint of the trade that was delivered under the serial, or 0.
func (r *recentSerials) of(serial uint64) fingerprint {
	if slot := r[serial%uint64(len(r))]; uint32(slot>>32) == uint32(serial) {
		return fingerprint(slot)
	}
	return 0
}

// hasAnother reports whether a different trade was delivered under the event's serial.
func (r *recentSerials) hasAnother(e *event.Event) bool {
	return r.of(e.Serial.Last).differsFrom(fingerprintOf(e))
}
