package conformance

import (
	"encoding/json"
	"testing"
	"unicode/utf8"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/venue"
)

// Fuzz gives Read and Decode any frame, starting from the samples. Neither may panic, only JSON may
// yield events, each event names a stream, and the next good frame is read as ever.
func Fuzz(f *testing.F, v *venue.Venue, samples Samples) {
	s := newSuite(v, samples)
	for _, data := range s.Data {
		f.Add([]byte(data.Frame), data.URL)
	}
	for _, control := range s.Control {
		f.Add([]byte(control.Frame), "")
	}
	for _, frame := range s.Ignored {
		f.Add([]byte(frame), "")
	}
	f.Fuzz(func(t *testing.T, frame []byte, url string) {
		var list event.List
		decoder, before := s.decoder(), string(frame)
		s.protocol().Read(frame)
		_ = decoder.Decode(&list, frame, url) // most frames are bad
		if string(frame) != before {
			t.Errorf("frame became %q, want it unchanged", frame)
		}
		if len(list.Events) > 0 && (!json.Valid(frame) || !utf8.Valid(frame)) {
			t.Errorf("got %s, want no events from what is not JSON", describe(list.Events))
		}
		for _, e := range list.Events {
			if e.Kind == 0 || e.Symbol == "" || e.Time < 0 || e.Kind == event.Invalid && e.Reason == "" {
				t.Errorf("got %s, want a kind, a symbol, a plausible time and, if invalid, a reason", describe([]event.Event{e}))
			}
		}

		list.Reset()
		good := s.Data[0]
		if err := decoder.Decode(&list, []byte(good.Frame), good.URL); err != nil || !sameEvents(list.Events, good.Want) {
			t.Errorf("the next frame gave %s, %v; want %s", describe(list.Events), err, describe(good.Want))
		}
	})
}
