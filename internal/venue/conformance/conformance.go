// Package conformance is the suite that every venue adapter passes. An adapter's test gives a few
// invented frames and what they mean, and the suite derives the variants that real venues send.
//
// The suite finds a field in a frame by its value, so no two fields of a sample should have the same
// value by chance: a size of 1 beside an id of 1, say.
package conformance

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

// Samples show a venue's dialect.
type Samples struct {
	// Options go to the protocol. Their Depth is the venue's default if 0.
	Options venue.Options
	// Symbol is a canonical one, and Spelled what the venue's data calls it.
	Symbol, Spelled string
	// Data covers every channel and, if the venue gives sides, a buy and a sell.
	Data    []Data
	Control []Control
	// VenueWide are the channels whose requests name no symbol.
	VenueWide []market.Channel
	// Ignored are frames that the venue sends and tickd has no use for.
	Ignored []string
}

// Data is a frame of market data or, if it has a URL, a REST reply.
type Data struct {
	Name, Frame, URL string
	// Want leaves out the Reason of an event.Invalid, or gives a part of it.
	Want []event.Event
	// Optional names the keys, at any depth, that may be null or absent with no change to Want.
	Optional []string
}

// A Control is an answer, refusal, pong or the like.
type Control struct {
	Name, Frame string
	// Subscribed, if set, is asked for first, under the id 7.
	Subscribed []venue.Topic
	Want       []venue.Notice
	// Events are those of a frame that is data as well, such as a heartbeat with a trade id.
	Events []event.Event
}

const requestID = 7

type suite struct {
	*venue.Venue
	Samples
}

func newSuite(v *venue.Venue, samples Samples) suite {
	if samples.Options.Depth == 0 {
		samples.Options.Depth = v.DefaultDepth
	}
	return suite{v, samples}
}

// Run checks the venue against its samples.
func Run(t *testing.T, v *venue.Venue, samples Samples) {
	s := newSuite(v, samples)
	if !t.Run("DescriptorIsCoherent", s.descriptorIsCoherent) {
		return
	}
	t.Run("SamplesCoverTheVenue", s.samplesCoverTheVenue)
	t.Run("SymbolsAreReadAsPeopleTypeThem", s.symbolsAreReadAsTyped)
	t.Run("RequestsCarrySymbolsAsText", s.requestsCarrySymbolsAsText)
	t.Run("UnknownFramesYieldNothing", s.unknownFramesYieldNothing)
	t.Run("EventsOutliveLaterFrames", s.eventsOutliveLaterFrames)
	for _, control := range s.Control {
		t.Run(control.Name, func(t *testing.T) { s.checkControl(t, control) })
	}
	for _, data := range s.Data {
		t.Run(data.Name, sample{s, data}.run)
	}
}

// Decimal parses a number for a sample, and panics if it is none.
func Decimal(text string) market.Decimal {
	d, err := market.ParseDecimal(text)
	if err != nil {
		panic(err)
	}
	return d
}

// Level returns a level for a sample.
func Level(price, size string) market.Level {
	return market.Level{Price: Decimal(price), Size: Decimal(size)}
}

// Levels returns a side of a book for a sample, from price, size, price, size and so on.
func Levels(numbers ...string) (levels []market.Level) {
	for i := 0; i < len(numbers); i += 2 {
		levels = append(levels, Level(numbers[i], numbers[i+1]))
	}
	return levels
}

// Time parses an RFC 3339 time for a sample, and panics if it is none.
func Time(text string) int64 {
	t, err := time.Parse(time.RFC3339Nano, text)
	if err != nil {
		panic(err)
	}
	return t.UnixNano()
}

func (s suite) decoder() venue.Decoder {
	decoder := s.NewDecoder(venue.Options{Depth: s.Options.Depth})
	if selective, ok := decoder.(venue.Selective); ok {
		selective.Select(s.Select([]string{cmp.Or(s.Symbol, market.Any)}, s.Channels))
	}
	return decoder
}

func (s suite) protocol() venue.Protocol {
	p := s.NewProtocol(s.Options)
	p.Open()
	return p
}

func (s suite) decode(frame, url string) ([]event.Event, error) {
	var list event.List
	err := s.decoder().Decode(&list, []byte(frame), url)
	return list.Events, err
}

func (s suite) wantEvents(t *testing.T, frame, url string, want []event.Event) {
	t.Helper()
	if got, err := s.decode(frame, url); err != nil || !sameEvents(got, want) {
		t.Errorf("Decode(%s)\n got %s, error %v\nwant %s", frame, describe(got), err, describe(want))
	}
}

func sameEvents(got, want []event.Event) bool {
	if len(got) != len(want) {
		return false
	}
	for i, e := range got {
		if (e.Kind == event.Invalid || e.Kind.IsVerdict()) && strings.Contains(e.Reason, want[i].Reason) {
			e.Reason = want[i].Reason
		}
		if describe([]event.Event{e}) != describe(want[i:i+1]) {
			return false
		}
	}
	return true
}

// describe prints the fields that are set, with decimals by value, so equal events give equal text.
func describe(events []event.Event) string {
	var text strings.Builder
	for _, e := range events {
		text.WriteString("{")
		for field, value := range reflect.ValueOf(e).Fields() {
			if !value.IsZero() && (value.Kind() != reflect.Slice || value.Len() > 0) {
				encoded, _ := json.Marshal(value.Interface()) // every field of an event encodes
				fmt.Fprintf(&text, " %s:%s", field.Name, encoded)
			}
		}
		text.WriteString(" }")
	}
	return "[" + text.String() + "]"
}
