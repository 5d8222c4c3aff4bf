package feed

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"

	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

const replaySample = `{"time":"2026-01-05T14:30:00Z","data":"a"}
{"time":"2026-01-05T14:30:10Z","data":"b"}
{"time":"2026-01-05T14:29:00Z","data":"c"}
{"time":"2026-01-05T14:29:02Z","data":"d"}
`

// A replayRig runs a replay into a pipe that notes when each frame but a tick came.
type replayRig struct {
	*Replay
	wanted chan struct{}
	logged bytes.Buffer
	stuck  bool // Flush waits for ever

	mu     sync.Mutex
	began  time.Time
	frames []string
}

func newReplayRig(t *testing.T, content string) *replayRig {
	t.Helper()
	settings := Options{
		Name: "old", Venue: &venue.Venue{Name: "v"}, Symbols: []string{"A-B"}, Channels: []market.Channel{market.Trades},
		MaxLag: time.Second, Replay: filepath.Join(t.TempDir(), "x.jsonl"), Speed: 2,
	}
	if err := os.WriteFile(settings.Replay, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	rig := &replayRig{wanted: make(chan struct{}), began: time.Now()}
	rig.Replay = NewReplay(settings, rig, ReplayHost{Wanted: rig.wanted, Clocks: new(ReplayClocks)}, zerolog.New(&rig.logged))
	return rig
}

func (r *replayRig) Put(_ context.Context, f frame.Frame) (bool, error) {
	text := map[frame.Kind]string{frame.Data: string(f.Data), frame.Ended: "ended", frame.Stopped: "stopped"}[f.Kind]
	switch f.Kind {
	case frame.Described:
		text = fmt.Sprint("described with max_lag ", f.Description.MaxLag)
	case frame.Subscribed:
		text = fmt.Sprint("subscribed ", f.Conn, f.Topics)
	case frame.Opened, frame.Tick:
		return false, nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.frames = append(r.frames, fmt.Sprint(time.Since(r.began), " ", text))
	return false, nil
}

func (r *replayRig) Report(f frame.Frame) { _, _ = r.Put(context.Background(), f) }
func (r *replayRig) Flush(ctx context.Context) error {
	if r.stuck {
		<-ctx.Done()
	}
	return ctx.Err()
}

func (r *replayRig) Demands() *frame.Demands { return frame.NewDemands() }

func (r *replayRig) serveFor(t *testing.T, span time.Duration, want ...string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), span)
	defer cancel()
	r.frames = nil
	if err := r.Serve(ctx); err != nil || !slices.Equal(r.frames, want) {
		t.Errorf("got %q, %v; want %q", r.frames, err, want)
	}
}

func TestReplayWaitsUntilWantedKeepsItsPaceAndStaysUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rig := newReplayRig(t, replaySample)
		time.AfterFunc(20*time.Second, func() { close(rig.wanted) })
		time.AfterFunc(21*time.Second, func() {
			if got := rig.Status(); !got.Connected || got.Name != "old" {
				t.Errorf("status while playing = %+v, want old, connected", got)
			}
		})
		rig.serveFor(t, time.Minute, "0s described with max_lag 0s", "20s subscribed 1 [{trades A-B}]",
			"20s a", "25s b", "25s c", "26s d", "26s ended", "1m0s stopped")
	})
}

func TestRestartedReplayBeginsAgainEvenIfThePipelineIsStuck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rig := newReplayRig(t, replaySample)
		close(rig.wanted)
		rig.serveFor(t, time.Second, "0s described with max_lag 0s", "0s subscribed 1 [{trades A-B}]", "0s a", "1s stopped")
		rig.stuck = true
		rig.serveFor(t, 2*time.Second, "1s described with max_lag 0s", "2s subscribed 2 [{trades A-B}]", "2s a", "3s stopped")
	})
}

func TestUnreadableCaptureStopsTheReplayWithoutACrash(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rig := newReplayRig(t, strings.Replace(replaySample, `"b"`, "b", 1))
		close(rig.wanted)
		rig.serveFor(t, time.Minute, "0s described with max_lag 0s", "0s subscribed 1 [{trades A-B}]", "0s a", "0s stopped", "1m0s stopped")
		if got := rig.Status(); got.Connected || !strings.Contains(got.LastError, "x.jsonl:2: not JSON") {
			t.Errorf("status = %+v, want disconnected, with the file and line", got)
		}
		if got := rig.logged.String(); strings.Count(got, "\n") != 1 || !strings.Contains(got, "x.jsonl:2") {
			t.Errorf("log = %q, want one line that names the fault", got)
		}
	})
}

func TestReplayTakesOnlyAnUpdateThatChangesNothing(t *testing.T) {
	rig := newReplayRig(t, replaySample)
	settings := rig.settings
	settings.Symbols = []string{"A-B"}
	same := rig.Update(settings)
	settings.Speed++
	if faster := rig.Update(settings); !same || faster {
		t.Errorf("Update with the same settings = %v, and with another speed %v; want true, false", same, faster)
	}
}
