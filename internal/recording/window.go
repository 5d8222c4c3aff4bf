package recording

import (
	"cmp"
	"context"
	"errors"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tickd/tickd/internal/channel"
)

// A Window is the part of a capture that was received from From until just before To. Both are in Unix
// nanoseconds, and 0 leaves that end open.
type Window struct{ From, To int64 }

// IsEmpty reports whether no time lies in the window.
func (w Window) IsEmpty() bool { return w.IsOverAt(w.From) }

// IsOverAt reports whether the window has closed by that time.
func (w Window) IsOverAt(at int64) bool { return w.To != 0 && at >= w.To }

// Last returns the last moment of a window that closes.
func (w Window) Last() int64 { return w.To - 1 }

// WithWhole widens the window to what must be read for whole candles, which a file's checkpoint may not hold.
func (w Window) WithWhole(candles []*channel.Channel) Window {
	from := w.From
	for _, c := range candles {
		w.From = min(w.From, max(from-from%int64(c.Interval)-1, 0))
	}
	return w
}

// ErrNotATime says what ParseTime takes.
var ErrNotATime = errors.New(`write a time in UTC, as in "2026-01-05 14:30", or with its offset, as in "2026-01-05T09:30:00-05:00"`)

var typedTime = regexp.MustCompile(`^(\d{4}-\d\d-\d\d)(?:[T ](\d?\d:\d\d)(:\d\d(?:[.,]\d+)?)?)? ?(Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?$`)

// ParseTime reads an end of a window: a date, with or without a time of day, in UTC unless it has an offset.
func ParseTime(typed string) (int64, error) {
	parts := typedTime.FindStringSubmatch(strings.ToUpper(strings.Join(strings.Fields(typed), " ")))
	if parts == nil {
		return 0, ErrNotATime
	}
	date, clock, seconds, offset := parts[1], parts[2], parts[3], strings.ReplaceAll(parts[4], ":", "")
	switch {
	case !strings.ContainsAny(offset, "+-"):
		offset = "+0000"
	case clock == "": // 2026-01-05-14:30 is no offset
		return 0, ErrNotATime
	}
	const midnight = "00:00"
	at, err := time.Parse("2006-01-02 15:04:05 -0700", date+" "+cmp.Or(clock, midnight)+cmp.Or(seconds, ":00")+" "+(offset + "00")[:5])
	switch {
	case err != nil:
		return 0, ErrNotATime
	case at.After(time.Unix(0, math.MaxInt64)):
		return math.MaxInt64, nil
	case at.Before(time.Unix(0, 1)):
		return 1, nil
	}
	return at.UnixNano(), nil
}

// Needed returns those of a capture's files that must be read for the window, and at least one. The
// files are in the order in which they began.
func (w Window) Needed(paths []string) []string {
	if w == (Window{}) || len(paths) < 2 {
		return paths
	}
	// The window opens in the last file to begin by then, unless another recorder's lasts longer.
	var opening *beginning
	var needed []string
	for _, path := range slices.Backward(paths) {
		file := beginningOf(path)
		switch {
		case file.time == 0:
		case w.IsOverAt(file.time), opening != nil && file.endsBefore(opening, w.From):
			continue
		case file.time <= w.From && opening == nil:
			opening = file
		}
		needed = append(needed, path)
	}
	if slices.Reverse(needed); len(needed) == 0 {
		return paths[:1]
	}
	return needed
}

// A beginning is what a file's name or first line says of it.
type beginning struct {
	path string
	// time is 0 if the file must be read whatever the window. That is so for another recorder's
	// messages, which rest on all those before them.
	time int64
	// native means that it is a venue's own.
	native bool
}

func beginningOf(path string) *beginning {
	b := &beginning{path: path}
	if named, err := time.Parse(nameLayout, filepath.Base(path)); err == nil {
		b.time = named.UnixNano()
		return b
	}
	f, err := openFile(context.Background(), path, nil)
	if err != nil {
		return b // its reader will say why
	}
	defer f.close()
	if first, err := f.next(); err == nil && (f.own || f.native != nil) {
		b.time, b.native = max(first.Time, 0), f.native != nil
	}
	return b
}

// endsBefore reports whether the file is over at from, given a later one that has begun by then.
func (b *beginning) endsBefore(later *beginning, from int64) bool {
	if b.native {
		return later.native
	}
	if hour := int64(time.Hour); b.time-b.time%hour+hour <= from { // no recording outlasts its hour
		return true
	}
	first, _ := HeaderOf(b.path) // a reader reports any error
	second, _ := HeaderOf(later.path)
	return first != nil && second != nil && first.Run == second.Run && first.Description.Name == second.Description.Name
}
