package databento

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/testkit/dbntest"
	"github.com/tickd/tickd/internal/transport"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

const second = int64(1e9)

var (
	metadataFrame = dbntest.Metadata(0xFFFF)
	mapping       = dbntest.Mapping(1, 100*second, "X")
	caughtUp      = dbntest.System(replayCaughtUp, "Finished trades replay")
	cleared       = dbntest.Change{Instrument: 1, Action: 'R', Flags: dbntest.Snapshot | dbntest.Last}.MBO()
)

// trade has its times in seconds, and is known by its size.
func trade(time, received int64, size uint32) []byte {
	return dbntest.Change{Instrument: 1, Time: time * second, Received: received * second, Action: 'T', Price: 1, Size: size}.Levels()
}

func selected(d *decoder) *decoder {
	d.Select(Venue.Select([]string{market.Any}, Venue.Channels))
	return d
}

// connect gives the decoder a session of trades, and sums up its events.
func connect(t *testing.T, d *decoder, start int64, records ...[]byte) string {
	var list event.List
	d.Reconnected()
	for _, frame := range [][]byte{(&session{start: start * second}).preface(), metadataFrame, mapping, slices.Concat(records...)} {
		if err := d.Decode(&list, frame, ""); err != nil {
			t.Fatal(err)
		}
	}
	var words []string
	for _, e := range list.Events {
		word := map[event.Kind]string{
			event.Trade: e.Size.String(), event.Continued: "continued", event.TradesLost: "lost",
			event.Halt: "halt", event.Resume: "resume", event.Book: "book",
		}[e.Kind]
		if e.Backfill {
			word += "+backfill"
		}
		words = append(words, word)
	}
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
}

func restored(t *testing.T, d *decoder) *decoder {
	twin := newDecoder()
	if err := twin.Restore(d.Save()); err != nil {
		t.Fatal(err)
	}
	return selected(twin)
}

func TestReplayGivesEachTradeOnce(t *testing.T) {
	seen := slices.Concat(trade(101, 0, 1), trade(102, 0, 2), trade(102, 0, 3))
	for name, c := range map[string]struct {
		start int64
		rest  []byte
		want  string
	}{
		"with the last stamp":    {97, trade(102, 0, 4), "continued 4+backfill 5"},
		"with an earlier stamp":  {97, trade(101, 103, 4), "continued 4+backfill 5"},
		"from past what was had": {103, trade(104, 0, 4), "lost 5"},
	} {
		d := selected(newDecoder())
		connect(t, d, 0, seen)
		statuses := dbntest.System(replayCaughtUp, "Finished status replay")
		if got := connect(t, restored(t, d), c.start, statuses, seen, c.rest, caughtUp, trade(105, 0, 5)); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
	d := selected(newDecoder())
	connect(t, d, 0)
	if got, want := connect(t, d, 95, trade(99, 0, 1), trade(101, 0, 2)), "continued 2+backfill"; got != want {
		t.Errorf("a replay from before the first session gave %s, want %s", got, want)
	}
	if got, want := connect(t, selected(newDecoder()), 97, seen, caughtUp), "lost"; got != want {
		t.Errorf("a decoder that has seen nothing gave %s, want %s", got, want)
	}
}

func TestRestOfASnapshotWhoseStartWasSkippedIsNoBook(t *testing.T) {
	rest := dbntest.Change{Instrument: 1, Action: 'A', Side: 'B', Order: 2, Price: 1, Size: 1, Flags: dbntest.Snapshot | dbntest.Last}.MBO()
	skipped := dbntest.Error(recordsSkipped, "Skipped records")
	if got, want := connect(t, selected(newDecoder()), 0, skipped, rest, cleared, rest), "lost book book"; got != want {
		t.Errorf("in the first snapshot: got %s, want %s", got, want)
	}
	changed := dbntest.Change{Instrument: 1, Action: 'N', Flags: dbntest.Last}.MBO()
	if got, want := connect(t, selected(newDecoder()), 0, cleared, changed, skipped, rest), "book lost"; got != want {
		t.Errorf("in a later snapshot: got %s, want %s", got, want)
	}
}

func TestNewConnectionDoesNotEndAHaltWithTheMorningsStatus(t *testing.T) {
	const quoting = 3
	d, statuses := selected(newDecoder()), slices.Concat(dbntest.Status(1, 1, trading), dbntest.Status(1, 2, halted), dbntest.Status(1, 3, quoting))
	for _, want := range []string{"resume halt", "halt"} {
		if got := connect(t, d, 0, statuses); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestBookThatGetsNoNewSnapshotEndsTheSession(t *testing.T) {
	p, book := newProtocol(venue.Options{Channels: []market.Channel{market.Books}}), []venue.Topic{{Channel: market.Books, Symbol: "X"}}
	p.Subscribe(1, book)
	for i, step := range []struct {
		frame []byte
		fails bool
	}{{mapping, false}, {mapping, false}, {cleared, false}, {cleared, false}, {mapping, false}, {mapping, true}} {
		if notices := p.Read(step.frame); (notices != nil && notices[0].Kind == venue.Failed) != step.fails {
			t.Errorf("step %d: got %v, want a failure: %t", i, notices, step.fails)
		}
		p.Unsubscribe(1, book)
		p.Subscribe(1, book)
	}
}

func TestRefusalIsForTheSymbolThatTheGatewayNames(t *testing.T) {
	for words, want := range map[string]string{"Failed to resolve symbol 1/2: BRK B": "BRK B", "Symbol 'B' is unknown.": "B"} {
		p := newProtocol(venue.Options{})
		p.Subscribe(1, []venue.Topic{{Symbol: "BRK B"}, {Symbol: "B"}})
		if got := p.Read(dbntest.Error(unknownSymbol, words))[0]; got.Kind != venue.Refused || !slices.Equal(got.Symbols, []string{want}) {
			t.Errorf("%q gave %+v, want a refusal of %s", words, got, want)
		}
	}
}

func TestLoginTellsAWrongKeyFromTroubleThatMayPass(t *testing.T) {
	for answers, want := range map[string]string{
		"lsg_version=1\r\ncram=c\r\nsuccess=1|session_id=7\r\n": "<nil> false",
		"cram=c\nsuccess=0|error=Authentication failed.\n":      "Authentication failed. true",
		"cram=c\nsuccess=0|error=Open connection limit\n":       "Open connection limit false",
		"cram=c\n":                 "the connection ended during the login: EOF false",
		strings.Repeat("x\n", 100): "the server does not answer as Databento's gateway does false",
		strings.Repeat("x", 5000):  "the server does not answer as Databento's gateway does false",
	} {
		err := (&protocol{key: dbntest.Key}).login(bufio.NewReader(strings.NewReader(answers)), io.Discard)
		_, denied := errors.AsType[*transport.DeniedError](err)
		if got := fmt.Sprint(err, denied); got != want {
			t.Errorf("%.40q: got %s, want %s", answers, got, want)
		}
	}
}

func FuzzSession(f *testing.F) {
	top := dbntest.Change{Instrument: 1, Flags: dbntest.Last}.Levels([2]dbntest.Level{{Price: 1, Size: 1}})
	for _, records := range [][]byte{trade(1, 0, 1), cleared, top, caughtUp, dbntest.Error(unknownSymbol, "X"), dbntest.Status(1, 1, halted)} {
		f.Add((&session{start: 1}).preface(), slices.Concat(metadataFrame, mapping, records))
	}
	f.Fuzz(func(t *testing.T, preface, stream []byte) {
		d, p, frames := selected(newDecoder()), newProtocol(venue.Options{}), new(splitter)
		p.Subscribe(1, []venue.Topic{{Symbol: "X"}})
		_ = d.Decode(new(event.List), preface, "") // most are bad
		for n, err := frames.split(stream); n > 0 && err == nil; n, err = frames.split(stream) {
			var got, want event.List
			p.Read(stream[:n])
			if d.metadata != nil || d.rawMetadata == nil {
				_ = restored(t, d).Decode(&got, stream[:n], "")
				if _ = d.Decode(&want, stream[:n], ""); fmt.Sprint(got) != fmt.Sprint(want) {
					t.Errorf("a decoder from a checkpoint gave %v, want %v", got, want)
				}
			}
			stream = stream[n:]
		}
	})
}

func FuzzRestore(f *testing.F) {
	d := selected(newDecoder())
	for _, frame := range [][]byte{metadataFrame, mapping, cleared} {
		_ = d.Decode(new(event.List), frame, "")
	}
	_, state := d.Save()
	f.Add(state, slices.Concat(cleared, trade(1, 0, 1), caughtUp))
	f.Fuzz(func(t *testing.T, state, frame []byte) {
		if d := newDecoder(); d.Restore(stateVersion, state) == nil {
			var list event.List
			if err := selected(d).Decode(&list, frame, ""); err != nil && len(list.Events) > 0 {
				t.Errorf("got %d events with %v, want none, since they would be dropped", len(list.Events), err)
			}
		}
	})
}
