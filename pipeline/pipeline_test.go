package pipeline

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/channel"
	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/venue"
)

func TestShutdownDeliversWhatIsQueued(t *testing.T) {
	run(t, func(r *rig) {
		r.must(r.Supervisor().Terminate("broadcaster"))
		r.send("a", "1", "2")
		r.report("a", frame.Stopped, frame.Detail{})
		r.stop()
		r.expect("a:trades", "1 live 2 stale")
	})
}

func TestRejectsAreNumberedAndSayWhenTheyAreCut(t *testing.T) {
	run(t, func(r *rig) {
		for _, size := range []int{rejectBytes, rejectBytes + 1} {
			r.send("a", "junk "+strings.Repeat("x", size-len("junk ")))
		}
		r.must(r.Open("a").Flush(r.t.Context()))
		rejects := r.Rejects()
		got := [4]int{rejects[1].Number, rejects[1].CutFrom, rejects[0].Number, rejects[0].CutFrom}
		if want := [4]int{1, 0, 2, rejectBytes + 1}; got != want {
			r.t.Errorf("number and cut_from of each = %d, want %d", got, want)
		}
	})
}

func TestRejectsAreKeptNewestFirst(t *testing.T) {
	run(t, func(r *rig) {
		for i := range rejectsKept + 5 {
			r.send("a", "junk "+strconv.Itoa(i))
		}
		r.must(r.Open("a").Flush(r.t.Context()))
		rejects := r.Rejects()
		if len(rejects) != rejectsKept || rejects[0].Frame != "junk 104" || rejects[rejectsKept-1].Frame != "junk 5" {
			r.t.Errorf("%d rejects from %+v, want junk 104 down to junk 5", len(rejects), rejects[0])
		}
		if got := r.Open("a").Stats().Rejects["unreadable"]; got != rejectsKept+5 {
			r.t.Errorf("unreadable = %d, want %d", got, rejectsKept+5)
		}
	})
}

func TestRowInTheTableIsAllThatALastValueChannelNeeds(t *testing.T) {
	table := channel.Table
	defer func() { channel.Table = table }()
	channel.Table = append(slices.Clone(table), &channel.Channel{Name: "basis", Type: "basis", Keeps: channel.LastValue, Fields: []channel.Field{{Name: "price"}}})
	run(t, func(r *rig) {
		r.send("a", "basis 5", "basis 5.0", "basis 6", "basis 0", "basis 7")
		r.expect("a:basis", "m5 live m6 stale m7 live")
		objects, _ := r.hub.Snapshot([]string{"a:basis:x"}, nil)
		if len(objects) != 2 || !bytes.HasSuffix(objects[0], []byte(`"price":"7","snapshot":true}`)) {
			r.t.Errorf("a newcomer gets %s, want the last value and the status", objects)
		}
		time.Sleep(2 * maxLag)
		r.pass(time.Second)
		if got := slices.Compact(r.heard("a:basis")); !slices.Equal(got, []string{"stale", "m7", "live"}) {
			r.t.Errorf("after a pause got %q, want stale, the value and live", got)
		}
	})
}

// A counter numbers the frames that it is given, as their trade ids.
type counter struct {
	decoder
	frames int
}

func (c *counter) Decode(dst *event.List, _ []byte, url string) error {
	c.frames++
	return c.decoder.Decode(dst, []byte(strconv.Itoa(c.frames)), url)
}

func TestEachConnectionHasADecoderOfItsOwn(t *testing.T) {
	run(t, func(r *rig) {
		r.venue.NewDecoder = func(venue.Options) venue.Decoder { return new(counter) }
		for _, f := range []frame.Frame{{Conn: 1}, {Kind: frame.Opened, Conn: 2}, {Conn: 2}, {Conn: 1}, {Conn: 2}, {Conn: 2}} {
			f.Time = time.Now().UnixNano()
			r.Open("a").Report(f)
		}
		r.expect("a:trades", "1 live 2 3")
	})
}
