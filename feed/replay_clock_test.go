package feed

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"

	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/recording"
	"github.com/tickd/tickd/internal/venue"
)

var recordedAt = time.Date(2026, 1, 5, 14, 30, 0, 0, time.UTC)

// A clockRig runs replays in one daemon, and notes each message that subscribers would get, as name and recorded
// second @ the seconds since it began.
type clockRig struct {
	t      *testing.T
	clocks ReplayClocks
	feeds  []Options
	began  time.Time

	mu    sync.Mutex
	notes []string
}

type notingPipe struct {
	*clockRig
	frame.Pipe
	withheld bool
}

func (p *notingPipe) Put(_ context.Context, f frame.Frame) (bool, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if f.Kind == frame.Described {
		p.withheld = f.Description.Withheld
	} else if f.Kind == frame.Data && !p.withheld {
		p.notes = append(p.notes, fmt.Sprintf("%s@%g", f.Data, time.Since(p.began).Round(time.Millisecond).Seconds()))
	}
	return false, nil
}

func (p *notingPipe) Report(f frame.Frame)            { _, _ = p.Put(context.Background(), f) }
func (p *notingPipe) Flush(ctx context.Context) error { return ctx.Err() }

// A replayCase is a feed with messages at those seconds, which is subscribed to after a while, and perhaps stopped.
type replayCase struct {
	name            string
	seconds         []int
	speed           float64
	window          recording.Window
	wanted, stopped time.Duration
}

func (r *clockRig) start(c replayCase, running *sync.WaitGroup) {
	var capture string
	for _, second := range c.seconds {
		capture += fmt.Sprintf(`{"time":%q,"data":"%s%d"}`+"\n", recordedAt.Add(time.Duration(second)*time.Second).Format(time.RFC3339), c.name, second)
	}
	settings := Options{Name: c.name, Venue: &venue.Venue{}, Replay: filepath.Join(r.t.TempDir(), "x.jsonl"), Speed: max(c.speed, 1), Window: c.window}
	if err := os.WriteFile(settings.Replay, []byte(capture), 0o600); err != nil {
		r.t.Fatal(err)
	}
	r.feeds = append(r.feeds, settings)
	r.clocks.Expect(r.feeds)
	wanted := make(chan struct{})
	time.AfterFunc(c.wanted+time.Second, func() { close(wanted) })
	running.Go(func() {
		ctx, cancel := context.WithTimeout(r.t.Context(), time.Second+cmp.Or(c.stopped, time.Hour))
		defer cancel()
		_ = NewReplay(settings, &notingPipe{clockRig: r}, ReplayHost{Wanted: wanted, Clocks: &r.clocks}, zerolog.Nop()).Serve(ctx) // never fails
	})
}

func TestReplaysAtOneSpeedShareAClock(t *testing.T) {
	const year = 365 * 24 * 3600
	window := recording.Window{From: recordedAt.Add(3 * time.Second).UnixNano(), To: recordedAt.Add(8 * time.Second).UnixNano()}
	for name, test := range map[string]struct {
		feeds []replayCase
		want  string
	}{
		"each keeps its place, and names settle a tie": {
			[]replayCase{{name: "b", seconds: []int{0, 3, 4}}, {name: "a", seconds: []int{2, 3, 6}}}, "b0@0 a2@2 a3@3 b3@3 b4@4 a6@6",
		},
		"another speed has another clock": {
			[]replayCase{{name: "a", seconds: []int{0, 3}}, {name: "b", seconds: []int{9, 11}, speed: 2, wanted: time.Second}}, "a0@0 b9@1 b11@2 a3@3",
		},
		"a second subscription is waited for": {
			[]replayCase{{name: "a", seconds: []int{2}}, {name: "b", seconds: []int{0, 3}, wanted: gatherFor / 2}}, "b0@0.25 a2@2.25 b3@3.25",
		},
		"but not for long": {
			[]replayCase{{name: "a", seconds: []int{year, year + 1}}, {name: "b", seconds: []int{0}, wanted: time.Minute}},
			"a31536000@0.5 a31536001@1.5 b0@60.5",
		},
		"a latecomer starts where the clock is": {
			[]replayCase{{name: "a", seconds: []int{0, 5, 9}}, {name: "b", seconds: []int{1, 4, 7}, wanted: 6 * time.Second}}, "a0@0.5 a5@5.5 b7@8 a9@10",
		},
		"or plays by itself if it would have nothing left": {
			[]replayCase{{name: "a", seconds: []int{0, 5, 9}}, {name: "b", seconds: []int{1, 2}, wanted: 6 * time.Second}},
			"a0@0.5 a5@5.5 b1@6 b2@7 a9@9.5",
		},
		"the time between captures is skipped": {
			[]replayCase{{name: "a", seconds: []int{year, year + 1}}, {name: "b", seconds: []int{0, 2}}}, "b0@0 b2@2 a31536000@2 a31536001@3",
		},
		"one that is stopped holds up no other": {
			[]replayCase{{name: "a", seconds: []int{0, 4}, stopped: time.Second}, {name: "b", seconds: []int{2, 5}}}, "a0@0 b2@1 b5@4",
		},
		"what lies before a window takes no time": {
			[]replayCase{{name: "a", seconds: []int{-year, 4, 8}, window: window}, {name: "b", seconds: []int{2, 3, 7, 9}, window: window}},
			"b3@0 a4@1 b7@4",
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				rig := &clockRig{t: t, began: time.Now().Add(time.Second)}
				var running sync.WaitGroup
				for _, c := range test.feeds {
					rig.start(c, &running)
				}
				running.Wait()
				if got := strings.Join(rig.notes, " "); got != test.want {
					t.Errorf("got %s, want %s", got, test.want)
				}
			})
		})
	}
}
