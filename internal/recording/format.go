package recording

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tickd/tickd/internal/channel"
	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/instrument"
	"github.com/tickd/tickd/internal/recording/checkpoint"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/catalog"
	"github.com/tickd/tickd/market"
)

// version is that of the format of tickd's own recordings, which docs/recording.md describes. Every
// version that was released must be read for good; decode/testdata has a sample of each.
const version = 2

// maxSymbols is more than a config file can hold.
const maxSymbols = 1_000_000

// The kinds of line that stand for no frame.
const (
	headerKind    = "recording"
	continuedKind = "continued"
)

var kindNames = map[frame.Kind]string{
	frame.Described: "described", frame.Opened: "opened", frame.Subscribed: "subscribed",
	frame.Refused: "refused", frame.Dropped: "dropped", frame.Tick: "tick",
	frame.Stopped: "stopped", frame.Removed: "removed", frame.Lost: "lost",
	frame.Pong: "pong", frame.CaughtUp: "caught_up", frame.FetchFailed: "fetch_failed", frame.Overdue: "overdue",
}

// A Header is the first line of one of tickd's own recordings.
type Header struct {
	Time int64
	// Run names the recorder, and Part numbers its files from 1.
	Run  string
	Part int
	// Missed is how many frames were lost just before this file.
	Missed      uint64
	Description *frame.Description
	State       *checkpoint.State
}

func (h *Header) continues(before *Header) bool {
	return h.Run == before.Run && h.Part == before.Part+1
}

// frames returns those that bring a validator to where the file starts.
func (h *Header) frames() []frame.Frame {
	return []frame.Frame{
		{Kind: frame.Described, Time: h.Time, Detail: &frame.Detail{Description: h.Description}},
		{Kind: frame.Checkpoint, Time: h.Time, Detail: &frame.Detail{State: h.State}},
	}
}

// An entry is any line of a recording.
type entry struct {
	Time    time.Time `json:"time"`
	Kind    string    `json:"kind,omitzero"`
	Version int       `json:"version,omitzero"`
	Run     string    `json:"run,omitzero"`
	Part    int       `json:"part,omitzero"`
	Missed  uint64    `json:"missed,omitzero"`

	Conn   uint32        `json:"conn,omitzero"`
	Waited time.Duration `json:"waited,omitzero"`
	Line   int           `json:"line,omitzero"`
	URL    string        `json:"url,omitzero"`
	Fetch  *venue.Fetch  `json:"fetch,omitzero"`
	Reason string        `json:"reason,omitzero"`
	Heard  int64         `json:"heard,omitzero"`
	Topics []venue.Topic `json:"topics,omitempty"`
	// Bytes takes the place of Data for a message that is not UTF-8.
	Data  *string `json:"data,omitzero"`
	Bytes []byte  `json:"bytes,omitzero"`

	Feed       *feedEntry        `json:"feed,omitzero"`
	Checkpoint *checkpoint.State `json:"checkpoint,omitzero"`
}

type feedEntry struct {
	Name       string           `json:"name"`
	Venue      string           `json:"venue"`
	Definition json.RawMessage  `json:"definition,omitempty"`
	Symbols    []string         `json:"symbols"`
	Channels   []market.Channel `json:"channels"`
	Candles    []market.Channel `json:"candles,omitempty"`
	Depth      int              `json:"depth,omitzero"`
	QuietAfter string           `json:"quiet_after"`
	MaxLag     string           `json:"max_lag"`
	Backfill   string           `json:"backfill,omitzero"`
	Origin     string           `json:"origin"`

	Remarks map[string]instrument.Remark `json:"remarks,omitempty"`
}

func entryOf(d *frame.Description) *feedEntry {
	var backfill string
	if d.Backfill > 0 {
		backfill = d.Backfill.String()
	}
	return &feedEntry{
		Name: d.Name, Venue: d.Venue.Name, Definition: d.Venue.Definition, Symbols: d.Symbols, Channels: d.Channels,
		Candles: channel.WithCandles(nil, d.Candles), Depth: d.Depth, QuietAfter: d.QuietAfter.String(), MaxLag: d.MaxLag.String(), Origin: d.Origin, Remarks: d.Remarks,
		Backfill: backfill,
	}
}

func (f *feedEntry) description() (*frame.Description, error) {
	if f == nil || f.Name == "" {
		return nil, errors.New(`the key "feed" is missing, or has no name`)
	}
	if strings.Trim(f.Name, "abcdefghijklmnopqrstuvwxyz0123456789-_") != "" {
		return nil, fmt.Errorf("the feed's name is %.40q; it may hold only a-z, 0-9, - and _", f.Name)
	}
	if len(f.Symbols) > maxSymbols {
		return nil, fmt.Errorf("the feed has %d symbols, and the limit is %d", len(f.Symbols), maxSymbols)
	}
	d := &frame.Description{Name: f.Name, Symbols: f.Symbols, Channels: f.Channels, Depth: f.Depth, Origin: f.Origin, Remarks: f.Remarks}
	var venueErr, quietErr, lagErr, backfillErr error
	d.Venue, venueErr = catalog.Restore(f.Venue, f.Definition)
	d.QuietAfter, quietErr = time.ParseDuration(f.QuietAfter)
	d.MaxLag, lagErr = time.ParseDuration(f.MaxLag)
	d.Backfill, backfillErr = time.ParseDuration(cmp.Or(f.Backfill, "0s"))
	if err := cmp.Or(venueErr, quietErr, lagErr, backfillErr); err != nil {
		return nil, err
	}
	for i, channel := range f.Channels {
		if !slices.Contains(d.Venue.Channels, channel) || slices.Contains(f.Channels[:i], channel) {
			return nil, fmt.Errorf("the feed's channel %.40q is repeated, or not one that %s has", channel, f.Venue)
		}
	}
	for _, name := range f.Candles {
		c := channel.Named(name)
		if c == nil || c.Interval == 0 || slices.Contains(d.Candles, c) {
			return nil, fmt.Errorf("%.40q, among the feed's candles, is repeated or no channel of candles", name)
		}
		d.Candles = append(d.Candles, c)
	}
	return d, nil
}

// parseOwn reads a line that has a kind.
func parseOwn(text io.Reader, from *file) (l line, err error) {
	var e struct {
		entry
		Time json.RawMessage `json:"time"` // in any of its spellings
	}
	if err = decodeBounded(text, from, &e); e.Version > version {
		return l, fmt.Errorf("the recording is in format %d, and this tickd reads up to %d; upgrade tickd", e.Version, version)
	} else if err != nil {
		return l, err
	}
	at, err := parseTime(gjson.ParseBytes(e.Time))
	if err != nil {
		return l, err
	}
	l.Frame = frame.Frame{Time: at, Conn: e.Conn, Waited: e.Waited, Detail: &frame.Detail{Line: e.Line, URL: e.URL, Reason: e.Reason, Heard: e.Heard, Topics: e.Topics}}
	if e.Fetch != nil {
		l.Fetch = *e.Fetch
	}
	switch e.Kind {
	case continuedKind:
		l.continued = true
		return l, nil
	case headerKind:
		l.header = &Header{Time: at, Run: e.Run, Part: e.Part, Missed: e.Missed, State: cmp.Or(e.Checkpoint, new(checkpoint.State))}
		l.header.Description, err = e.Feed.description()
		return l, err
	case kindNames[frame.Described]:
		l.Description, err = e.Feed.description()
	}
	for kind, name := range kindNames {
		if name == e.Kind {
			l.Kind = kind
			return l, err
		}
	}
	return l, fmt.Errorf("the kind %.40q is not one that this tickd knows", e.Kind)
}
