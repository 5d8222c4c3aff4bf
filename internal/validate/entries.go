package validate

import (
	"encoding/binary"
	"hash/fnv"
	"slices"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/internal/recording/checkpoint"
	"github.com/tickd/tickd/market"
)

// maxTwins bounds the search among entries that are equal in time and in every figure.
const maxTwins = 64

// entries checks a log whose objects are a few figures, such as liquidations. They have no ids and may
// be hours apart, so the stream is quiet from the start, and any time that no connection covered is a gap.
type entries struct {
	*stream
	// owed is the reason for the gap that is due once there is a source again.
	owed string
}

func (l *entries) attached(*source) {
	if len(l.sources) == 1 {
		l.settle()
		l.open()
	}
}

func (l *entries) detached(gone *source) {
	if gone == l.leader {
		l.leader = nil
	}
	covers := func(other *source) bool {
		return other.since <= gone.since || other.since+lineWait < gone.conn.pace.Current
	}
	if !slices.ContainsFunc(l.sources, covers) {
		l.owed = "the connection changed, and " + string(l.channel.Name) + " may have been missed"
	}
	if len(l.sources) > 0 {
		l.settle()
	}
}

func (l *entries) settle() {
	if l.owed != "" {
		l.gap(l.owed, 0)
		l.owed = ""
	}
}

func (l *entries) take(from *source, e *event.Event) {
	fault := e.Reason
	if e.Kind != event.Invalid {
		fault = figuresFault(l.channel.Fields, e.Figures)
	}
	switch {
	case fault != "":
		l.validator.reject(Impossible, l.stream, fault)
		l.gap("a "+l.channel.Type+" was rejected: "+fault, 0)
	case l.isRepeat(from, e):
		l.validator.counts.Repeats++
	default:
		if e.Time != 0 && from.conn.lag.isKnown() {
			e.Delay = max(l.validator.age(from.conn, e), 0)
		}
		l.leader = from
		l.deliver(e, record.Figures(e.Figures), 0)
	}
}

// isRepeat reports whether another connection has brought the entry. Equal entries on one connection are
// twins, so its nth repeats only another's nth. The keys are part of the recording format.
func (l *entries) isRepeat(from *source, e *event.Event) bool {
	text := append(append(l.validator.scratch[:0], l.symbol.name...), l.channel.Name...)
	text = binary.BigEndian.AppendUint64(text, uint64(e.Time))
	for _, figure := range e.Figures {
		text = binary.BigEndian.AppendUint64(figure.Decimal.Append(text), uint64(figure.Whole))
	}
	l.validator.scratch = text
	hash := fnv.New64a()
	hash.Write(text)

	seen, own := &l.validator.seen, (uint64(from.conn.id)+1)<<32
	for twin := range uint64(maxTwins) {
		key := hash.Sum64() + twin
		if _, brought := seen.get(key + own); !brought {
			_, delivered := seen.get(key)
			seen.add(key+own, 0)
			seen.add(key, 0)
			return delivered
		}
	}
	return false
}

func (l *entries) doubt(_ *source, mangled bool) {
	if mangled {
		l.gap("a frame could not be read, and may have held "+string(l.channel.Name), 0)
	}
}

func (l *entries) lost(reason string) {
	l.gap(reason, 0)
	l.reopen()
}

// open takes silence as good news, unless the symbol does not trade: some venues accept any name.
func (l *entries) open() {
	if l.symbol.remark.Reason == "" {
		l.set(market.Quiet, "")
	} else {
		l.set(market.Waiting, "")
	}
}

// reopen ends a wait that has no cause left, since the next entry may be a long time coming.
func (l *entries) reopen() {
	if len(l.sources) > 0 && !l.condition.Actionable() {
		l.open()
	}
}

func (l *entries) restate() { l.restateLog() }

// tick also ends the lateness that an entry's own time showed, which no next one may come to do.
func (l *entries) tick() {
	l.lateness.Stamped.update(l.now(), l.validator.maxLag(), l.validator.maxLag())
	l.reopen()
}

// It never suspects a value or passes a source over, so these have nothing to do.
func (*entries) expire(string)   {}
func (*entries) promote(*source) {}

func (l *entries) save(saved *checkpoint.Stream) { saved.Owed = l.owed }

func (l *entries) restore(saved *checkpoint.Stream) {
	if l.owed = saved.Owed; l.validator.restored {
		l.gap(missingReason, 0)
	}
	l.reopen()
}
