package iex

import (
	"slices"
	"testing"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/market"
)

func FuzzDecode(f *testing.F) {
	for kind, size := range sizes {
		if size > 0 {
			p := slices.Concat([]byte{1, 0, 0x04, 0x80}, make([]byte, packetHeader-4), []byte{byte(size), 0, byte(kind), 1}, make([]byte, size-2))
			p[14], p[24] = 1, 1
			second := slices.Clone(p)
			second[24] = 2
			f.Add(p, second)
		}
	}
	f.Fuzz(func(t *testing.T, first, second []byte) {
		d := newDecoder()
		d.Select(Venue.Select([]string{market.Any}, Venue.Channels))
		for _, frame := range [][]byte{first, second, first} {
			var list event.List
			if err := d.Decode(&list, frame, ""); err != nil && len(list.Events) > 0 {
				t.Errorf("got %d events with %v, want none, since they would be dropped", len(list.Events), err)
			}
			if slices.ContainsFunc(list.Events, func(e event.Event) bool { return e.Time < 0 }) || len(list.Events) > len(first)+len(second) {
				t.Errorf("got %+v, want plausible times, and fewer events than bytes", list.Events)
			}
		}
	})
}
