package decode

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/recording"
)

// A window is how far a decoder has come through the time that was asked for.
type window struct {
	recording.Window
	opened bool
	// before has the description of each feed that began before the window, until that opens.
	before map[string]*frame.Description
	// latest is the time of the last frame before the window, next that of the first after it, and
	// used means that something was received in it.
	latest, next int64
	used         bool
}

// admit puts a frame through the pipeline if it lies in the window, and withholds its results if it lies
// before. It returns io.EOF for one that lies after.
func (d *decoder) admit(ctx context.Context, feed string, f frame.Frame) error {
	w := &d.window
	if f.Time >= w.From {
		if err := d.openWindow(ctx); err != nil {
			return err
		}
	}
	switch {
	case w.IsOverAt(f.Time):
		w.next = f.Time
		return cmp.Or(d.closeWindow(ctx, feed), io.EOF)
	case w.opened:
		w.used = w.used || f.IsPayload()
	case f.Kind == frame.Described:
		w.before[feed] = f.Description
		f = f.Description.Withholding(f.Time)
	case f.Kind == frame.Removed && w.before[feed] != nil:
		w.before[feed] = w.before[feed].Emptied()
	default:
		w.latest = f.Time
	}
	return d.put(ctx, feed, f)
}

// openWindow lets the hub know how the streams stand, and only then subscribes.
func (d *decoder) openWindow(ctx context.Context) error {
	w := &d.window
	if w.opened {
		return nil
	}
	for _, feed := range slices.Sorted(maps.Keys(w.before)) {
		if err := d.put(ctx, feed, w.before[feed].Frame(w.From-1)); err != nil {
			return err
		}
	}
	d.stages.Drain()
	d.subscribe()
	return nil
}

// closeWindow ends the feed whose frame is in hand, and all others that have frames left.
func (d *decoder) closeWindow(ctx context.Context, inHand string) error {
	for _, feed := range slices.Sorted(slices.Values(d.feeds)) {
		if feed != inHand && !d.captures.has(feed) {
			continue
		}
		if err := d.put(ctx, feed, frame.Frame{Kind: frame.Ended, Time: d.window.Last()}); err != nil {
			return err
		}
	}
	return nil
}

// miss says where the captures lie, if a window was asked for and has nothing in it.
func (w *window) miss() string {
	const nothing = "nothing was received in the window, whose times are in UTC unless they have an offset"
	text := func(at int64) string { return time.Unix(0, at).UTC().Format(time.RFC3339) }
	switch {
	case w.used || w.Window == recording.Window{}:
		return ""
	case w.next == 0 && w.latest != 0:
		return fmt.Sprintf("%s; the captures end at %s", nothing, text(w.latest))
	case w.next != 0 && w.latest == 0:
		return fmt.Sprintf("%s; the captures begin at %s", nothing, text(w.next))
	}
	return nothing
}
