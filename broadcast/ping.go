package broadcast

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/tickd/tickd/internal/codec"
)

// maxHeldPings bounds the pings that wait for a subscriber in mode latest to make room.
const maxHeldPings = 64

// A heldPing waits for values of mode latest that are due, but have not been queued yet.
type heldPing struct {
	answer []byte
	ahead  int // how many of the outbox's due members go first
}

// Ping queues a heartbeat behind all that the subscriber is owed now. A subscriber that has read it
// therefore knows, by its own clock, how old its data can be.
func (o *Outbox) Ping(id json.RawMessage) {
	answer := codec.Heartbeat(id, time.Now())
	o.hub.locked(func() {
		if len(o.pings) == maxHeldPings {
			o.Refuse(id, Refusef(Limit, "%d pings are unanswered; read on before sending another", maxHeldPings))
			return
		}
		o.pings = append(o.pings, heldPing{answer, len(o.due)})
		o.releasePings(0)
	})
}

// releasePings answers those that nothing is ahead of, now that so many more due members have been served.
func (o *Outbox) releasePings(served int) {
	for i := range o.pings {
		o.pings[i].ahead -= served
	}
	for len(o.pings) > 0 && o.pings[0].ahead <= 0 && len(o.owed) == 0 {
		o.answer(o.pings[0].answer)
		o.pings = slices.Delete(o.pings, 0, 1)
	}
}
