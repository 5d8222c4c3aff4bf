package pipeline

import (
	"github.com/tickd/tickd/internal/upstream"
	"github.com/tickd/tickd/internal/venue"
)

// parse decodes a batch's frames. One that cannot be read is for the validator to judge.
func parse(b *batch) {
	in := b.inbox
	if !b.sealed {
		in.seal(b)
		b.sealed = true
	}
	for b.results = b.results[:b.next]; b.next < len(b.frames); b.next++ {
		frame := &b.frames[b.next]
		result := parseResult{first: len(b.parsed.Events)}
		switch {
		case frame.Kind == upstream.Described:
			in.secrets.Store(frame.Description.Secrets)
			in.decoder = frame.Description.Venue.NewDecoder(venue.Options{Depth: frame.Description.Depth})
		case isPayload(frame.Kind) && in.decoder != nil && !b.isCondemned():
			var url string
			if frame.Kind == upstream.Reply {
				url = frame.URL
			}
			result.unreadable = in.decoder.Decode(&b.parsed, frame.Data, url)
		}
		if result.end = len(b.parsed.Events); result.end == result.first && in.secrets.Load() != nil {
			frame.Data = []byte(in.hide(string(frame.Data))) // it may be an error that quotes a key, and may be recorded
		}
		for i := result.first; i < result.end; i++ {
			b.parsed.Events[i].Received = frame.Time
		}
		b.results = append(b.results, result)
	}
}
