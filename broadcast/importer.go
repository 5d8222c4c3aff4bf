package broadcast

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/venue/scan"
	"github.com/tickd/tickd/market"
)

// An entry is one object of a journal, with as much read of it as a hub needs. Its Seq is tickd's.
type entry struct {
	object []byte
	kind   string
	id     market.Stream
	epoch  string
	event.Event
}

// An importer reads journals, outside the hub's lock.
type importer struct {
	scanner scan.Scanner
	entries []entry
	levels  event.List
}

var statusPrefix = []byte(`{"type":"status"`)

// read fills entries with about as many as are applied in one step, and returns the lines left. No
// subscriber may join between a value and its status, nor in the middle of a stream's state.
func (im *importer) read(lines []byte, isState bool) (rest []byte, err error) {
	if im.entries = im.entries[:0]; cap(im.entries) > 4*roundSize {
		im.entries = nil
	}
	im.levels.Reset()
	for len(lines) > 0 {
		if n := len(im.entries); n >= roundSize && (im.entries[n-1].kind == "status" || !isState && !bytes.HasPrefix(lines, statusPrefix)) {
			break
		}
		im.entries = append(im.entries, entry{})
		e := &im.entries[len(im.entries)-1]
		e.object, lines, _ = bytes.Cut(lines, []byte("\n"))
		if err := im.parse(e); err != nil {
			return nil, fmt.Errorf("%.100q: %w", e.object, err)
		}
	}
	return lines, nil
}

func (im *importer) parse(e *entry) error {
	object, err := im.scanner.Parse(e.object)
	if err != nil {
		return err
	}
	defer im.scanner.Release()
	if e.kind = object.Get("type").Text(); e.kind == profileType {
		return nil
	}
	feed, rest, _ := strings.Cut(object.Get("stream").Text(), ":")
	channel, symbol, _ := strings.Cut(rest, ":")
	e.id = market.Stream{Feed: feed, Channel: market.Channel(channel), Symbol: symbol}
	e.Seq, e.Snapshot = object.Get("seq").Uint(), bytes.HasSuffix(e.object, []byte(lastValueMark))

	switch e.kind {
	case "status", "reset":
		e.epoch, e.State, e.Reason = object.Get("epoch").Text(), market.State(object.Get("state").String()), object.Get("reason").String()
	case "trade", "cancel":
		e.ID = object.Get("id").String()
	case "correction":
		e.Kind, e.ID, e.Replaces = event.Correction, object.Get("id").String(), object.Get("replaces").String()
	case "book":
		e.Snapshot, e.Time, e.Received = object.Get("snapshot").Present(), object.Get("time").Time(), object.Get("received").Time()
		e.Bids, e.Asks = object.Get("bids").Levels(&im.levels), object.Get("asks").Levels(&im.levels)
		for flag := range object.Get("flags").Items() {
			for _, name := range flagNames {
				if strings.Trim(name.item, `",`) == flag.String() {
					e.Flags |= name.flag
				}
			}
		}
	}
	return im.scanner.Fault()
}
