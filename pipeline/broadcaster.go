package pipeline

import "github.com/tickd/tickd/internal/event"

// broadcast hands a batch's events to the hub.
func (p *Pipeline) broadcast(b *batch) {
	if b.feed != nil {
		p.hub.Publish(event.Batch{Feed: b.feed, Events: b.checked.Events, Arrived: b.arrived})
	}
	if b.interrupted {
		b.interrupted = false
		p.hub.Interrupt(b.inbox.name, lostReason)
	}
	for _, flushed := range b.flushed {
		close(flushed)
	}
}
