package generic

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/scan"
	"github.com/tickd/tickd/market"
)

// A bookLayout is what a layout of a book has besides its fields.
type bookLayout struct {
	// whole means that every message is a snapshot. Otherwise those that meet one of snapshot are.
	whole    bool
	snapshot []condition
	// rest is nil unless snapshots are fetched.
	rest *restLayout
	// price and size start at a level.
	price, size path
	depth       int
	// These say which sequence numbers the feed has.
	sequenced, hasFirst, hasPrevious bool
}

func compileBook(table place, l Layout) *bookLayout {
	b := &bookLayout{
		price:       compileLevelPath(table.at("price"), cmp.Or(l.Price, "0")),
		size:        compileLevelPath(table.at("size"), cmp.Or(l.Size, "1")),
		depth:       l.Depth,
		sequenced:   l.Fields["sequence"] != "",
		hasFirst:    l.Fields["first_sequence"] != "",
		hasPrevious: l.Fields["previous_sequence"] != "",
	}
	for i, text := range l.Snapshot {
		b.snapshot = append(b.snapshot, compileCondition(table.at("snapshot").item(i), text))
	}
	if l.REST != nil {
		b.rest = compileREST(table.in(RESTTable), *l.REST)
	}
	if l.Sends == "" {
		table.at("sends").refuse(`is missing; write sends = "snapshots" if each message is the whole book, or "updates" if it has only what changed`)
	}
	switch table.at("sends").choose(l.Sends, -1, "snapshots", "updates") {
	case 0:
		b.whole = true
		b.checkWhole(table)
	case 1:
		b.checkUpdates(table)
	}
	return b
}

func compileLevelPath(at place, text string) path {
	p := compilePath(at, text)
	if p.rooted {
		at.refuse(`starts at the top of the frame; write its path within a level, such as 0 or "p"`)
	}
	return p
}

func (b *bookLayout) checkWhole(table place) {
	given := []bool{len(b.snapshot) > 0, b.rest != nil, b.hasFirst, b.hasPrevious}
	for i, key := range []string{"snapshot", "rest", "first_sequence", "previous_sequence"} {
		if given[i] {
			table.at(key).refuse(`is only for a feed that sends updates; remove it, or write sends = "updates"`)
		}
	}
}

func (b *bookLayout) checkUpdates(table place) {
	switch {
	case b.rest == nil && len(b.snapshot) == 0:
		table.at("sends").refuse(`is "updates", which need a snapshot to start from; say what marks one, as in snapshot = ["type = snapshot"], or add [feed.generic.book.rest]`)
	case b.rest != nil && len(b.snapshot) > 0:
		table.at("snapshot").refuse("and [feed.generic.book.rest] both give the book to start from; keep one of the two")
	case b.rest != nil && b.depth == 0:
		table.at("depth").refuse("is missing; give the levels that each side of the REST snapshot has at most, as in depth = 100")
	}
	switch {
	case b.hasFirst && b.hasPrevious:
		table.at("previous_sequence").refuse("and first_sequence both say what an update follows; keep one of the two")
	case !b.sequenced && (b.hasFirst || b.hasPrevious || b.rest != nil):
		table.at("sequence").refuse(`is missing, so an update cannot be placed; add the path of its last number, as in sequence = "u"`)
	}
}

// describe tells the venue how its books are checked.
func (b *bookLayout) describe(v *venue.Venue) {
	v.Rules.OnlySnapshots = b.whole
	if b.depth > 0 {
		v.Depths, v.DefaultDepth = []int{b.depth}, b.depth
	}
	if b.rest != nil { // its numbers must be those of every connection, or it could start none
		v.Rules.RESTSnapshots, v.Rules.SharedSequence = true, true
		v.RESTURL = func(string) string { return "" }
	} else {
		v.Rules.CutToDepth = b.depth > 0
	}
	if !slices.Contains(v.Channels, market.Quotes) {
		v.Rules.QuotesFromBook = true
		v.Channels = slices.Insert(v.Channels, slices.Index(v.Channels, market.Books), market.Quotes)
	}
}

func (b *bookLayout) isSnapshot(root, item scan.Value) bool {
	for i := range b.snapshot {
		if b.snapshot[i].holdsFor(root, item) {
			return true
		}
	}
	return b.whole
}

func (b *bookLayout) read(dst *event.List, e *event.Event, fields *values, snapshot bool) {
	e.Kind, e.Snapshot = event.Book, snapshot
	bids, asks := fields[bidsField], fields[asksField]
	// An update may leave a side out, but a wrong path must not pass for a still market. A snapshot
	// shows that the paths are right, unless it is fetched and has paths of its own.
	if snapshot || bids.Present() || b.rest != nil && !asks.Present() {
		e.Bids = bids.LevelsBy(dst, b.level)
	}
	if snapshot || asks.Present() {
		e.Asks = asks.LevelsBy(dst, b.level)
	}
	// The updates of a deeper book would not bring back the levels that were cut.
	if snapshot && !b.whole && b.depth > 0 && max(len(e.Bids), len(e.Asks)) > b.depth {
		deeper := bids
		if len(e.Asks) > len(e.Bids) {
			deeper = asks
		}
		deeper.Fail(fmt.Sprintf("at most %d levels; set depth to the feed's own", b.depth))
	}
	if b.sequenced {
		b.readSequence(e, fields)
	}
}

func (b *bookLayout) level(item scan.Value) market.Level {
	return market.Level{Price: b.price.follow(item).Decimal(), Size: b.size.follow(item).Decimal()}
}

func (b *bookLayout) readSequence(e *event.Event, fields *values) {
	e.Sequenced, e.Seq = true, fields[sequenceField].Uint()
	switch {
	case e.Snapshot:
	case b.hasPrevious:
		e.Prev = fields[previousSequenceField].Uint()
	case b.hasFirst:
		e.Prev = max(fields[firstSequenceField].Uint(), 1) - 1
	default:
		e.Prev = max(e.Seq, 1) - 1
	}
}

// maxRemembered bounds what a feed that invents symbols can make a decoder hold.
const maxRemembered = 100_000

// newestSnapshots holds the number of each symbol's last snapshot, at a feed that sends nothing else.
type newestSnapshots map[string]*uint64

// check leaves a fault for a snapshot that is older than the last. The next is compared with this
// one, since the count may have started over.
func (n *newestSnapshots) check(e *event.Event, number scan.Value) {
	last := (*n)[e.Symbol]
	if last == nil {
		if *n == nil || len(*n) == maxRemembered {
			*n = newestSnapshots{}
		}
		last = new(uint64)
		(*n)[strings.Clone(e.Symbol)] = last
	}
	if e.Seq < *last {
		number.Fail(fmt.Sprintf("at least %d, the number of the snapshot before", *last))
	}
	*last = e.Seq
}
