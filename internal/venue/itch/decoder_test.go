package itch

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/itch/simulator"
	"github.com/tickd/tickd/internal/venue/itch/wire"
	"github.com/tickd/tickd/market"
)

var noon = time.Date(2026, 1, 5, 17, 0, 0, 0, time.UTC)

const ten, abc = uint32(100_000), "ABC     "

// message has locate 1 and the stamp 09:30, unless it is a system event.
func message(kind byte, fields ...any) []byte {
	m := binary.BigEndian.AppendUint64([]byte{kind, 0, 1}, uint64(570*time.Minute))
	if kind == 'S' {
		m[2] = 0
	}
	for _, field := range fields {
		if text, ok := field.(string); ok {
			field = []byte(text)
		}
		m, _ = binary.Append(m, binary.BigEndian, field)
	}
	return m
}

func directory() []byte { return message('R', abc, strings.Repeat(" ", 20)) }

func add(id uint64, side string, shares, price uint32) []byte {
	return message('A', id, side, shares, abc, price)
}

func framed(messages ...[]byte) (body []byte) {
	for _, m := range messages {
		body = wire.AppendMessage(body, m)
	}
	return body
}

// A rig numbers a decoder's messages. Before each frame, it saves the decoder and goes on with a copy.
type rig struct {
	t         *testing.T
	decoder   *decoder
	selection venue.Selection
	next      uint64
	now       time.Time
}

func newRig(t *testing.T, symbols ...string) *rig {
	r := &rig{t: t, decoder: newDecoder(venue.Options{}).(*decoder), next: 1, now: noon}
	r.choose(symbols...)
	return r
}

// trading returns a rig whose book of ABC has one bid and one ask.
func trading(t *testing.T) *rig {
	r := newRig(t, "ABC")
	r.frame(wire.SessionBegins, 1, "day 1")
	r.send(directory(), add(1, "B", 100, ten), add(2, "S", 50, ten+100))
	return r
}

func (r *rig) choose(symbols ...string) {
	r.selection = Venue.Select(symbols, Venue.Channels)
	r.decoder.Select(r.selection)
}

func (r *rig) frame(kind wire.Kind, number uint64, body string) string {
	r.t.Helper()
	if len(r.decoder.untold) == 0 {
		restored := newDecoder(venue.Options{}).(*decoder)
		if err := restored.Restore(r.decoder.Save()); err != nil {
			r.t.Fatal(err)
		}
		r.decoder = restored
		restored.Select(r.selection)
	}
	var list event.List
	if err := r.decoder.Decode(&list, wire.Frame{Kind: kind, Time: r.now.UnixNano(), Number: number, Body: []byte(body)}.Bytes(), ""); err != nil {
		r.t.Fatal(err)
	}
	return describe(list.Events)
}

func (r *rig) send(messages ...[]byte) string {
	r.t.Helper()
	r.next += uint64(len(messages))
	return r.frame(wire.Messages, r.next-uint64(len(messages)), string(framed(messages...)))
}

func (r *rig) want(got, want string) {
	r.t.Helper()
	if got != want {
		r.t.Errorf("got  %s\nwant %s", got, want)
	}
}

func describe(events []event.Event) string {
	var said []string
	for _, e := range events {
		text := map[event.Kind]string{
			event.Trade: fmt.Sprint("trade ", e.ID, " ", e.Size, "@", e.Price, " ", e.Side, e.Conditions), event.Cancel: "cancel " + e.ID,
			event.Book: fmt.Sprint("update ", e.Bids, e.Asks), event.Halt: "halt: " + e.Reason, event.Resume: "resume", event.Invalid: "invalid",
			event.Untrusted: fmt.Sprint(e.Channel, " untrusted: ", e.Reason), event.TradesLost: "gap", event.Continued: "continued", event.CaughtUp: "caught up",
		}[e.Kind]
		switch {
		case e.Snapshot:
			text = strings.Replace(text, "update", "snapshot", 1)
		case e.Backfill:
			text += " backfill"
		case e.Kind == event.Untrusted && e.Channel == market.Books && !e.Repairing:
			text += " (asks)"
		}
		said = append(said, text)
	}
	return strings.Join(said, "; ")
}

func TestEachMessageMeansWhatNasdaqSays(t *testing.T) {
	one, match := uint64(1), uint64(77)
	for name, c := range map[string]struct {
		message []byte
		want    string
	}{
		"add with a firm":    {append(message('F', uint64(3), "B", uint32(5), abc, ten), "FIRM"...), "update [{10 105}] []"},
		"execution":          {message('E', one, uint32(30), match), "trade 77 30@10 sell[]; update [{10 70}] []"},
		"at another price":   {message('C', uint64(2), uint32(50), match, "Y", ten+50), "trade 77 50@10.005 buy[]; update [] [{10.01 0}]"},
		"not printable":      {message('C', one, uint32(30), match, "N", ten+50), "update [{10 70}] []"},
		"cancel":             {message('X', one, uint32(100)), "update [{10 0}] []"},
		"delete":             {message('D', uint64(2)), "update [] [{10.01 0}]"},
		"replace":            {message('U', uint64(2), uint64(9), uint32(7), ten+200), "update [] [{10.01 0} {10.02 7}]"},
		"hidden trade":       {message('P', uint64(0), "B", uint32(4), abc, ten, match), "trade 77 4@10 []"},
		"auction":            {message('Q', uint64(5e9), abc, ten, match, "O"), "trade 77 5000000000@10 [O]"},
		"empty auction":      {message('Q', uint64(0), abc, uint32(0), match, "C"), ""},
		"broken trade":       {message('B', match), "cancel 77"},
		"halt":               {message('H', abc, "H T1  "), "halt: trading is halted: T1"},
		"halt with escapes":  {message('H', abc, "P \x1b[2J"), "halt: trading is paused"},
		"halt on Nasdaq":     {message('h', abc, "QH"), "halt: trading is halted on Nasdaq alone"},
		"halt on BX":         {message('h', abc, "BH"), ""},
		"directory again":    {directory(), ""},
		"last message":       {message('S', "C"), "halt: the day's session has ended"},
		"unknown type":       {[]byte("?"), ""},
		"unknown order":      {message('E', uint64(8), uint32(1), match), "invalid; book untrusted: order 8 is not on the book (asks)"},
		"no side":            {add(3, "?", 1, ten), "book untrusted: order 3 has no side (asks)"},
		"too short":          {message('D'), "book untrusted: a message of type D has 11 bytes, and should have 19 (asks); gap"},
		"locate given again": {message('H', "XYZ     ", "T     "), "book untrusted: the venue gave the symbol's locate to another (asks)"},
	} {
		t.Run(name, func(t *testing.T) {
			r := trading(t)
			r.want(r.send(c.message), c.want)
		})
	}
}

func TestHaltLastsUntilBothKindsHaveEnded(t *testing.T) {
	r := trading(t)
	r.send(message('H', abc, "Q LUDP"), message('h', abc, "QH"))
	r.want(r.send(message('H', abc, "T     ")), "halt: trading is halted on Nasdaq alone")
	r.want(r.send(message('h', abc, "QT")), "resume")
}

func TestBacklogTellsOnlyHowItsLastHaltStands(t *testing.T) {
	halt, resume := message('H', abc, "H T1  "), message('H', abc, "T     ")
	r := trading(t)
	r.frame(wire.Delayed, 0, "slow")
	r.want(r.send(halt, resume, halt), "")
	r.want(r.frame(wire.CaughtUp, 0, ""), "halt: trading is halted: T1; snapshot [{10 100}] [{10.01 50}]; caught up")

	r.frame(wire.Delayed, 0, "slow")
	r.next += 2
	r.frame(wire.Lost, r.next, "lost")
	r.want(r.send(resume), "")
	r.want(r.frame(wire.CaughtUp, 0, ""), "book untrusted: lost; resume; caught up")
}

func TestSnapshotDoesNotReopenADayThatHasEnded(t *testing.T) {
	r := trading(t)
	r.frame(wire.SessionEnds, 0, "")
	r.frame(wire.SnapshotBegins, 0, "")
	r.frame(wire.SnapshotPart, 0, string(framed(directory())))
	r.want(r.frame(wire.SnapshotEnds, r.next, ""), "halt: "+dayEnded+"; snapshot [] []")
}

func TestDecoderCountsMessagesItself(t *testing.T) {
	r := trading(t)
	r.want(r.frame(wire.Opened, 3, "day 1"), "continued")
	r.want(r.frame(wire.Delayed, 0, "slow"), "trades untrusted: slow; book untrusted: slow")
	r.next = 3
	r.want(r.send(add(2, "S", 50, ten+100), message('E', uint64(1), uint32(1), uint64(5))), "trade 5 1@10 sell[] backfill")
	r.want(r.frame(wire.CaughtUp, 0, ""), "snapshot [{10 99}] [{10.01 50}]; resume; caught up")
	r.next += 2
	r.want(r.send(message('E', uint64(1), uint32(1), uint64(6))), "book untrusted: messages 5 to 6 are missing (asks); gap; trade 6 1@10 sell[]")
}

func TestConnectionThatResumesWhatTheDecoderNeverHadAsksForASnapshot(t *testing.T) {
	r := newRig(t, "ABC")
	r.want(r.frame(wire.Opened, 500, "day 1"), "")
	r.want(r.frame(wire.CaughtUp, 0, ""), "book untrusted: "+lateStart+" (asks); caught up")
}

func TestBookThatBeganInMidDayWaitsForASnapshot(t *testing.T) {
	r := newRig(t, "ABC")
	r.want(r.frame(wire.SessionBegins, 0, "day 1"), "book untrusted: "+lateStart)
	r.next = 900
	r.want(r.send(message('E', uint64(1), uint32(1), uint64(5)), add(2, "S", 50, ten)), "gap")
	r.want(r.frame(wire.SnapshotFailed, 0, "no luck"), "book untrusted: "+lateStart+"; no luck")
	r.frame(wire.SnapshotBegins, 0, "")
	r.want(r.frame(wire.SnapshotPart, 0, string(framed(directory(), message('H', abc, "H     "), add(2, "S", 50, ten)))), "")
	r.want(r.frame(wire.SnapshotEnds, 902, ""), "halt: trading is halted; snapshot [] [{10 50}]")
	r.want(r.send(message('D', uint64(2))), "update [] [{10 0}]")
}

func TestSymbolThatIsNotSelectedKeepsNoOrdersAndWaitsOnceItIs(t *testing.T) {
	r := newRig(t, "XYZ")
	r.want(r.frame(wire.SessionBegins, 1, "day 1"), "book untrusted: "+notListed)
	r.want(r.send(directory(), add(1, "B", 100, ten), message('D', uint64(8))), "")
	r.choose("XYZ", "ABC")
	r.want(r.send(add(2, "B", 1, ten)), "book untrusted: "+lateSymbol)
}

func TestNextDayStartsEmptyAndHasAGapOnlyIfTheLastWasCutOff(t *testing.T) {
	r := trading(t)
	r.want(r.frame(wire.SessionBegins, 1, "day 2"), "gap; book untrusted: "+notListed)
	r = trading(t)
	r.want(r.frame(wire.SessionEnds, 0, ""), "halt: "+dayEnded)
	r.want(r.frame(wire.SessionBegins, 1, "day 2"), "book untrusted: "+notListed)
	r.next = 1
	r.want(r.send(directory()), "resume; snapshot [] []")
}

func TestWeekdayThatPassedUnheardIsAGap(t *testing.T) {
	for _, c := range []struct{ last, next, gap string }{
		{"2026-01-05 20:05", "2026-01-06 03:00", ""}, // Monday to Tuesday
		{"2026-01-05 20:05", "2026-01-06 15:00", ""},
		{"2026-01-05 20:05", "2026-01-07 03:00", "gap; "},
		{"2026-01-06 01:00", "2026-01-07 03:00", "gap; "}, // Monday's end was replayed in the night
		{"2026-01-09 20:05", "2026-01-12 03:00", ""},      // Friday to Monday
		{"2026-01-09 20:05", "2026-01-13 03:00", "gap; "},
		{"2026-03-06 20:05", "2026-03-09 00:30", ""}, // the clocks change in between
	} {
		t.Run(c.last+" to "+c.next, func(t *testing.T) {
			r := trading(t)
			r.now, _ = time.ParseInLocation(time.DateTime, c.last+":00", wire.NewYork)
			r.send(message('S', "C"))
			r.now, _ = time.ParseInLocation(time.DateTime, c.next+":00", wire.NewYork)
			r.frame(wire.Opened, r.next, "day 1")
			r.want(r.frame(wire.SessionBegins, 1, "day 2"), c.gap+"book untrusted: "+notListed)
		})
	}
}

func TestSessionThatWasHeardOnlyBeforeItsFirstMessageIsAGap(t *testing.T) {
	r := trading(t)
	r.send(message('S', "C"))
	r.now = noon.Add(14 * time.Hour)
	r.want(r.frame(wire.SessionBegins, 1, "day 2"), "book untrusted: "+notListed)
	r.now = r.now.AddDate(0, 0, 1)
	r.want(r.frame(wire.SessionBegins, 1, "day 3"), "gap; book untrusted: "+notListed)
}

func TestStampsAreNewYorksInWinterAndSummerAndAcrossMidnight(t *testing.T) {
	for read, want := range map[string]string{
		"2026-01-06T00:30:00Z": "2026-01-06T00:00:00Z", "2026-07-06T23:30:00Z": "2026-07-06T23:00:00Z", "2026-01-06T05:00:01Z": "2026-01-06T00:00:00Z",
	} {
		at, _ := time.Parse(time.RFC3339, read)
		var calendar wire.Calendar
		calendar.Set(at.UnixNano())
		if got := time.Unix(0, calendar.Time(int64(19*time.Hour))).UTC().Format(time.RFC3339); got != want {
			t.Errorf("19:00 read at %s is %s, want %s", read, got, want)
		}
	}
}

func FuzzDecoder(f *testing.F) {
	var day strings.Builder
	writeDay(&day, simulator.NewDay(1, []string{"ABC"}, 4), 40)
	f.Add([]byte("NM"), []byte(day.String()), uint64(1))
	f.Add([]byte("OWBSECLFZ"), []byte(day.String()), uint64(9))
	f.Fuzz(func(t *testing.T, kinds, body []byte, number uint64) {
		r := newRig(t, market.Any)
		for _, kind := range kinds[:min(len(kinds), 10)] {
			r.frame(wire.Kind(kind), number, string(body))
		}
		for _, l := range r.decoder.day.listings {
			if !isTicker(l.book.Symbol()) || l.book.Orders() > len(body) {
				t.Errorf("%q has %d orders from %d bytes", l.book.Symbol(), l.book.Orders(), len(body))
			}
		}
		if d := newDecoder(venue.Options{}).(*decoder); d.Restore(stateVersion, body) == nil {
			r.decoder = d
			r.choose(market.Any)
			r.send(directory())
		}
	})
}
