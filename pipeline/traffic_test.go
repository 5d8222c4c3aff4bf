package pipeline

import (
	"encoding/json"
	"errors"
	"io"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/internal/recording"
	"github.com/tickd/tickd/internal/testkit/venuetest"
)

type discard struct{ Hub }

func (discard) Publish(*record.Batch) {}

// BenchmarkRealTraffic times the parser and the validator on each capture, books included, beside
// encoding/json decoding the same frames into an any.
func BenchmarkRealTraffic(b *testing.B) {
	for _, capture := range venuetest.Recordings(b) {
		b.Run(strings.ReplaceAll(capture.Name, "/", "_"), func(b *testing.B) {
			description := capture.Describe()
			frames := marketFrames(b, capture.Path, description)
			var ours, theirs time.Duration
			var count uint64
			for b.Loop() {
				// A validator that had seen the capture would take its books for old ones, and do less.
				p := New(discard{}, zerolog.Nop())
				in := p.Open("x")
				_, _ = in.Put(b.Context(), frame.Frame{Kind: frame.Described, Detail: &frame.Detail{Description: description}})
				p.Drain()
				ours += timed(func() {
					for i, frame := range frames {
						if _, _ = in.Put(b.Context(), frame); i%batchFrames == 0 || !in.HasRoom() {
							p.Drain()
						}
					}
					p.Drain()
				})
				theirs += timed(func() {
					for _, frame := range frames {
						if frame.IsPayload() {
							_ = json.Unmarshal(frame.Data, new(any))
						}
					}
				})
				stats := in.Stats()
				if count += stats.Frames; stats.Events == 0 || stats.Resyncs > 0 {
					b.Fatalf("stats = %+v, want events and no resync", stats)
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(count)/ours.Seconds(), "frames/s")
			b.ReportMetric(float64(theirs)/float64(ours), "x-encoding/json")
		})
	}
}

func marketFrames(b *testing.B, path string, description *frame.Description) (frames []frame.Frame) {
	reader, err := recording.Open(path, recording.Options{Conn: 1, Topics: description.Topics()})
	for err == nil {
		var f frame.Frame
		// Lists of instruments are no market data, and tickd never asks for them.
		if f, err = reader.Next(); err == nil && (f.Kind != frame.Reply || strings.Contains(f.URL, "/depth")) {
			frames = append(frames, f)
		}
	}
	if !errors.Is(err, io.EOF) {
		b.Fatal(err)
	}
	return frames
}

func timed(do func()) time.Duration {
	runtime.GC() // so that neither side pays for the other's garbage
	start := time.Now()
	do()
	return time.Since(start)
}
