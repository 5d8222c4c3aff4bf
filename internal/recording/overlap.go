package recording

import (
	"slices"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/internal/validate"
)

// An overlap takes in the frames of a file whose time has been covered already, as when two daemons
// recorded one feed, so that the rest of the file can start from a checkpoint.
type overlap struct {
	header    Header
	parser    frame.Parser
	validator *validate.Validator
	frames    int

	parsed  event.List
	checked record.List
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
	if f.Kind == frame.Described {
		o.header.Description = f.Description
	}
	unreadable := o.parser.Parse(&o.parsed, o.header.Description, f)
	o.validator.Check(&o.checked, f, o.parsed.Events, unreadable)
}

// end returns the header that the file would have had if it began at that time.
func (o *overlap) end(at int64) *Header {
	o.header.Time, o.header.Missed = at, 0
	o.header.Description, o.header.State = o.validator.Checkpoint()
	o.header.State.Decoders = o.parser.Save()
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
