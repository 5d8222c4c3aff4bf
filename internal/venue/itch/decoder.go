package itch

import (
	"fmt"
	"strings"
	"time"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/itch/wire"
)

// A decoder keeps a day's books. It counts the messages itself, so nothing between the socket and here
// can lose or repeat one unseen.
type decoder struct {
	selection venue.Selection
	session   string
	// next is the number of the message that is due, or 0 if any will do.
	next uint64
	// lastRead is the time of the session's last messages, or of its start.
	lastRead int64
	day      *day
	// snapshot is being built, to take the place of day.
	snapshot      *day
	snapshotStamp int64
	// untold are listings of which the validator knows nothing.
	untold []*listing
	out    output
}

func newDecoder(venue.Options) venue.Decoder {
	d := new(decoder)
	d.day = newDay(&d.selection, lateStart)
	return d
}

func (d *decoder) Select(selection venue.Selection) {
	d.selection = selection
	added := d.day.reselect()
	if selection.Books && !d.out.books || selection.Trades && !d.out.trades {
		added = d.day.listings
	}
	d.untold = append(d.untold, added...)
	if d.out.trades, d.out.books = selection.Trades, selection.Books; d.snapshot != nil {
		d.snapshot.reselect()
	}
}

func (d *decoder) Reconnected() { d.snapshot = nil }

func (d *decoder) Decode(dst *event.List, data []byte, _ string) error {
	f, err := wire.ParseFrame(data)
	if err != nil {
		return err
	}
	d.out.list = dst
	d.out.calendar.Set(f.Time)
	if f.Kind != wire.Opened && f.Kind != wire.SessionBegins {
		d.restate(d.untold)
	}
	d.untold = nil
	if f.Kind == wire.Messages || f.Kind == wire.SnapshotPart {
		d.lastRead = f.Time
	}

	switch f.Kind {
	case wire.Messages:
		d.takeMessages(f)
	case wire.Opened:
		d.open(f)
	case wire.SessionBegins:
		d.beginSession(f)
	case wire.SessionEnds:
		d.day.close(&d.out)
	case wire.Lost:
		if f.Number > d.next {
			d.next = f.Number
			d.day.lose(&d.out, string(f.Body), false)
		}
	case wire.Delayed:
		d.out.delayed = true
		d.day.eachSymbol(func(symbol string) { d.out.holdUp(symbol, string(f.Body)) })
	case wire.CaughtUp:
		d.out.delayed = false
		d.restate(d.day.listings) // first, so that halted trades are not quiet for a moment
		d.day.eachSymbol(func(symbol string) { d.out.verdict(event.CaughtUp, symbol, "") })
	case wire.SnapshotBegins:
		d.snapshot, d.snapshotStamp = newDay(&d.selection, ""), 0
	case wire.SnapshotPart:
		if silent := (output{stamp: d.snapshotStamp}); d.snapshot != nil {
			d.snapshot.applyAll(&silent, f.Body)
			d.snapshotStamp = silent.stamp
		}
	case wire.SnapshotEnds:
		d.adoptSnapshot(f.Number)
	case wire.SnapshotFailed:
		d.giveUpSnapshot(string(f.Body))
	case wire.Heartbeat, wire.Denied:
	}
	return nil
}

func (d *decoder) takeMessages(f wire.Frame) {
	d.skipTo(f.Number)
	for ; f.Number < d.next; f.Number++ { // a new connection may repeat the last one's end
		var ok bool
		if _, f.Body, ok = wire.Next(f.Body); !ok {
			return
		}
	}
	d.next += d.day.applyAll(&d.out, f.Body)
}

func (d *decoder) skipTo(number uint64) {
	if d.next != 0 && number > d.next {
		d.day.lose(&d.out, fmt.Sprintf("messages %d to %d are missing", d.next, number-1), true)
	}
	d.next = max(d.next, number)
}

func (d *decoder) open(f wire.Frame) {
	d.out.delayed, d.out.live = true, true
	switch {
	case f.Number == 0:
		d.session, d.next, d.day = "", 0, newDay(&d.selection, lateStart)
	case string(f.Body) != d.session: // the connection resumes what this decoder never had
		d.session, d.next, d.day = string(f.Body), f.Number, newDay(&d.selection, lateStart)
		d.day.unrepaired = true
		for _, l := range d.day.listings {
			l.book.Release()
			d.day.doubt(l)
		}
	case f.Number <= d.next:
		d.day.eachSymbol(func(symbol string) { d.out.verdict(event.Continued, symbol, "") })
	}
}

func (d *decoder) beginSession(f wire.Frame) {
	if d.next > 1 && !d.day.closed || d.next > 0 && (f.Number != 1 || skipsWeekday(d.lastRead, f.Time)) {
		d.day.eachSymbol(func(symbol string) {
			d.out.tradesLost(symbol, "the session changed, and trades may have been missed")
		})
	}
	flaw := lateStart
	if f.Number == 1 {
		flaw = ""
	}
	d.session, d.next, d.lastRead, d.snapshot, d.out.stamp = string(f.Body), f.Number, f.Time, nil, 0
	d.replaceDay(newDay(&d.selection, flaw))
}

// skipsWeekday reports whether a session may have come and gone between the last message of one and the start
// of another. Nothing in ITCH links a session to the one before, so a holiday counts too.
func skipsWeekday(last, next int64) bool {
	year, month, date := time.Unix(0, last).In(wire.NewYork).Date()
	for noon := time.Date(year, month, date, 12, 0, 0, 0, wire.NewYork); noon.UnixNano() < wire.Midnight(next); noon = noon.AddDate(0, 0, 1) {
		if noon.UnixNano() > last && noon.Weekday() != time.Saturday && noon.Weekday() != time.Sunday {
			return true
		}
	}
	return false
}

// adoptSnapshot serves the snapshot's books, which stand just before the given message.
func (d *decoder) adoptSnapshot(number uint64) {
	snapshot := d.snapshot
	if d.snapshot = nil; snapshot == nil || number < d.next {
		for _, l := range d.day.listings {
			if !l.book.Trusted() {
				l.book.Release()
				l.book.Distrust("a snapshot could not be used")
				d.out.book(l)
			}
		}
		return
	}
	d.skipTo(number)
	d.out.stamp, snapshot.closed = max(d.out.stamp, d.snapshotStamp), snapshot.closed || d.day.closed
	d.replaceDay(snapshot)
}

func (d *decoder) replaceDay(next *day) {
	for _, l := range d.day.listings {
		if next.byTicker[l.book.Symbol()] == nil {
			l.book.AwaitSnapshot(notListed)
			d.out.book(l)
		}
	}
	d.day = next
	d.restate(next.listings)
}

// giveUpSnapshot tells the books that wait why they must. The others are given again, since whoever
// asked may have lost one.
func (d *decoder) giveUpSnapshot(reason string) {
	d.snapshot = nil
	for _, l := range d.day.listings {
		if fault := l.book.Fault(); fault != "" && fault != notListed {
			cause, _, _ := strings.Cut(fault, "; ") // without the last failure
			l.book.AwaitSnapshot(cause + "; " + reason)
		}
	}
	d.restate(d.day.listings)
}

// restate says all that there is to say of the listings.
func (d *decoder) restate(listings []*listing) {
	for _, l := range listings {
		if d.day.byTicker[l.book.Symbol()] != l {
			continue
		}
		// A halt goes before the book and its end after, so that no book is live for a moment in between.
		halted := d.day.closed || l.halt != "" || l.haltedHere
		if halted {
			d.out.halt(l, d.day.closed)
		}
		l.book.Restate()
		if d.out.book(l); !halted && (l.book.Trusted() || l.haltUntold) {
			d.out.halt(l, false)
		}
	}
}
