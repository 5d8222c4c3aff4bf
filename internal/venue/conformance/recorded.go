package conformance

import (
	"encoding/json"
	"errors"
	"io"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/recording"
	"github.com/tickd/tickd/internal/testkit/venuetest"
	"github.com/tickd/tickd/internal/venue"
)

type recordedFrame struct {
	data []byte
	url  string
}

// Recorded checks that every frame is readable in the captures that glob names within the folder
// TICKD_CAPTURES. It skips if that is not set.
func Recorded(t *testing.T, v *venue.Venue, glob string) {
	for _, path := range captures(t, glob) {
		var list event.List
		decoder, events := newSuite(v, Samples{}).decoder(), 0
		for i, frame := range load(t, path) {
			list.Reset()
			if err := decoder.Decode(&list, frame.data, frame.url); err != nil {
				t.Fatalf("%s:%d: %v", path, i+1, err)
			}
			for _, e := range list.Events {
				if events++; e.Kind == event.Invalid {
					t.Fatalf("%s:%d: %s", path, i+1, e.Reason)
				}
			}
		}
		if events == 0 {
			t.Errorf("%s gave no events, want some", path)
		}
	}
}

// Benchmark times the decoder on each capture that Recorded would read, beside encoding/json
// decoding the same frames into an any.
func Benchmark(b *testing.B, v *venue.Venue, glob string) {
	for _, path := range captures(b, glob) {
		b.Run(filepath.Base(path), func(b *testing.B) {
			var list event.List
			var ours, theirs time.Duration
			frames, decoder := load(b, path), newSuite(v, Samples{}).decoder()
			for b.Loop() {
				ours += timeEach(frames, func(frame recordedFrame) {
					list.Reset()
					_ = decoder.Decode(&list, frame.data, frame.url) // Recorded looks at errors
				})
				theirs += timeEach(frames, func(frame recordedFrame) { _ = json.Unmarshal(frame.data, new(any)) })
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(ours)/float64(b.N*len(frames)), "ns/frame")
			b.ReportMetric(float64(theirs)/float64(ours), "x-encoding/json")
		})
	}
}

func timeEach(frames []recordedFrame, decode func(recordedFrame)) time.Duration {
	runtime.GC() // so that neither side pays for the other's garbage
	start := time.Now()
	for _, frame := range frames {
		decode(frame)
	}
	return time.Since(start)
}

func captures(t testing.TB, glob string) []string {
	t.Helper()
	folder := venuetest.CaptureFolder(t)
	paths, err := filepath.Glob(filepath.Join(folder, glob))
	if len(paths) == 0 {
		t.Fatalf("no capture matches %s in %s (error %v)", glob, folder, err)
	}
	return paths
}

func load(t testing.TB, path string) (frames []recordedFrame) {
	t.Helper()
	reader, err := recording.Open(path, recording.Options{Warn: func(warning string) { t.Error(warning) }})
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	for {
		switch f, err := reader.Next(); {
		case errors.Is(err, io.EOF):
			return frames
		case err != nil:
			t.Fatal(err)
		case f.Kind == frame.Data:
			frames = append(frames, recordedFrame{data: f.Data})
		case f.Kind == frame.Reply:
			frames = append(frames, recordedFrame{f.Data, f.URL})
		}
	}
}
