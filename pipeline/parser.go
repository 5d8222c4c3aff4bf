package pipeline

import (
	"github.com/tickd/tickd/internal/frame"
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
		f := &b.frames[b.next]
		result := parseResult{first: len(b.parsed.Events)}
		switch {
		case f.Kind == frame.Described:
			in.secrets.Store(f.Description.Secrets)
			in.decoder = f.Description.Venue.NewDecoder(venue.Options{Depth: f.Description.Depth})
		case isPayload(f.Kind) && in.decoder != nil && !b.isCondemned():
			var url string
			if f.Kind == frame.Reply {
				url = f.URL
			}
			result.unreadable = in.decoder.Decode(&b.parsed, f.Data, url)
		}
		if result.end = len(b.parsed.Events); result.end == result.first && in.secrets.Load() != nil {
			f.Data = []byte(in.hide(string(f.Data))) // it may be an error that quotes a key, and may be recorded
		}
		for i := result.first; i < result.end; i++ {
			b.parsed.Events[i].Received = f.Time
		}
		b.results = append(b.results, result)
	}
}
