package recording

import (
	"slices"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/validate"
	"github.com/tickd/tickd/internal/venue"
)

// An overlap takes in the frames of a file whose time has been covered already, as when two daemons
// recorded one feed, so that the rest of the file can start from a checkpoint.
type overlap struct {
	header    Header
	decoder   venue.Decoder
	validator *validate.Validator
	frames    int

	parsed, checked event.List
}

func newOverlap(h *Header) *overlap {
	o := &overlap{header: *h, validator: validate.New(frame.NewDemands(), func(validate.Reject) {})}
	for _, frame := range h.frames() {
		o.take(&frame)
	}
	return o
}

func (o *overlap) take(f *frame.Frame) {
	o.frames++
	o.parsed.Reset()
	o.checked.Reset()
	var unreadable error
	switch f.Kind {
	case frame.Described:
		o.decoder = f.Description.Venue.NewDecoder(venue.Options{Depth: f.Description.Depth})
	case frame.Data:
		unreadable = o.decoder.Decode(&o.parsed, f.Data, "")
	case frame.Reply:
		unreadable = o.decoder.Decode(&o.parsed, f.Data, f.URL)
	}
	for i := range o.parsed.Events {
		o.parsed.Events[i].Received = f.Time
	}
	o.validator.Check(&o.checked, f, o.parsed.Events, unreadable)
}

// end returns the header that the file would have had if it began at that time.
func (o *overlap) end(at int64) *Header {
	o.header.Time, o.header.Missed = at, 0
	o.header.Description, o.header.State = o.validator.Checkpoint()
	return &o.header
}

// preferNextPart moves the file that continues this one ahead of those of other runs.
func (r *Reader) preferNextPart() {
	for i, path := range r.paths {
		next, known := r.ahead[path]
		if !known {
			if h, err := HeaderOf(path); err == nil && h != nil { // any trouble is reported in its turn
				next = Header{Time: h.Time, Run: h.Run, Part: h.Part}
			}
			r.ahead[path] = next
		}
		if next.continues(r.header) {
			r.paths = slices.Concat([]string{path}, r.paths[:i], r.paths[i+1:])
			return
		} else if next.Time > r.now {
			return
		}
	}
}
