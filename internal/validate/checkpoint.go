package validate

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/recording/checkpoint"
	"github.com/tickd/tickd/market"
)

const missingReason = "part of the recording is missing"

const privateVersion = 1

// private is the part of a checkpoint that only the validator reads. One of another version is passed
// over, so it may hold only what the frames that follow would show again.
type private struct {
	Version int             `json:"version"`
	Paces   map[uint32]pace `json:"paces,omitempty"`
	Probed  int64           `json:"probed,omitzero"`
	// ProbesPaid is as in the Validator, and Runs are by connection.
	ProbesPaid int64                     `json:"probes_paid,omitzero"`
	Runs       map[uint32]*unreadableRun `json:"runs,omitempty"`
	// Fingerprints are those of the checkpoint's keys, in order.
	Fingerprints []fingerprint `json:"fingerprints,omitempty"`
	// Halt is that of the whole venue.
	Halt *checkpoint.Halt `json:"halt,omitempty"`
	// The rest are by the stream's place in the checkpoint.
	Late           map[int]lateness      `json:"late,omitempty"`
	Contradictions map[int]contradiction `json:"contradictions,omitempty"`
	Recent         map[int]recentSerials `json:"recent,omitempty"`
	// Activities are by connection, and leave out those that were last heard with the stream's last value.
	Activities map[int]map[uint32]activity `json:"activities,omitempty"`
}

func (p *private) save(i int, s *stream) {
	if s.isLate() {
		p.Late[i] = s.lateness
	}
	if s.contradiction != (contradiction{}) {
		p.Contradictions[i] = s.contradiction
	}
	if log, ok := s.checker.(*trades); ok && log.recent != (recentSerials{}) {
		p.Recent[i] = log.recent
	}
	for _, source := range s.sources {
		if source.activity == (activity{Heard: s.delivered}) {
			continue
		}
		if p.Activities[i] == nil {
			p.Activities[i] = map[uint32]activity{}
		}
		p.Activities[i][source.conn.id] = source.activity
	}
}

func (p *private) restore(i int, s *stream) {
	s.contradiction = p.Contradictions[i]
	if log, ok := s.checker.(*trades); ok {
		log.recent = p.Recent[i]
	}
	for _, source := range s.sources {
		saved, found := p.Activities[i][source.conn.id]
		if source.activity = saved; !found {
			source.activity.Heard = s.delivered
		}
	}
}

// Checkpoint returns what another validator needs in order to judge the frames to come as this one will.
func (v *Validator) Checkpoint() (*frame.Description, *checkpoint.State) {
	state := &checkpoint.State{
		Connections: convert(v.openConnections(), (*connection).save), Keys: v.seen.newest(),
		UsualLag: v.lastLag.usual, UsualUntil: v.lastLag.until, Candles: v.charts.save(),
	}
	own := private{
		Version: privateVersion, Paces: map[uint32]pace{}, Probed: v.probed, Halt: v.halt.save(),
		Late: map[int]lateness{}, Contradictions: map[int]contradiction{}, Activities: map[int]map[uint32]activity{},
		ProbesPaid: v.probesPaid, Runs: map[uint32]*unreadableRun{}, Recent: map[int]recentSerials{},
	}
	for _, key := range state.Keys {
		terms, _ := v.seen.get(key)
		own.Fingerprints = append(own.Fingerprints, terms)
	}
	for id, conn := range v.connections {
		if own.Paces[id] = conn.pace; conn.run != nil {
			own.Runs[id] = conn.run
		}
	}
	for i, s := range v.streams {
		own.save(i, s)
		saved := checkpoint.Stream{
			Channel: s.channel.Name, Symbol: s.symbol.name, State: s.condition, Reason: s.reason,
			Delivered: s.delivered, Time: s.time, Sources: convert(s.sources, (*source).save), Halt: s.symbol.halt.save(),
		}
		if s.doubted != 0 {
			saved.Doubt = checkpoint.Doubt{Reason: s.doubtReason, Since: s.doubted}
		}
		if s.deliveredBy != nil {
			saved.DeliveredBy = s.deliveredBy.id
		}
		if s.leader != nil {
			saved.Leader = s.leader.conn.id
		}
		s.checker.save(&saved)
		state.Streams = append(state.Streams, saved)
	}
	state.Private, _ = json.Marshal(own) // it holds nothing that cannot be encoded
	return v.description, state
}

// restore takes up a checkpoint, for the streams that this validator has.
func (v *Validator) restore(state *checkpoint.State) {
	if len(v.connections) > 0 {
		v.closeAll(market.Stale, missingReason)
	}
	v.abandonRepairs()
	var own private
	if json.Unmarshal(state.Private, &own) != nil || own.Version != privateVersion {
		own = private{}
	}
	for _, saved := range state.Connections {
		v.connections[saved.Conn] = restoreConnection(saved)
		v.connections[saved.Conn].pace = cmp.Or(own.Paces[saved.Conn], pace{Current: saved.Heard})
		v.connections[saved.Conn].run = own.Runs[saved.Conn]
	}
	fingerprints := make([]fingerprint, len(state.Keys)) // older recordings have none
	copy(fingerprints, own.Fingerprints)
	for i, key := range state.Keys {
		v.seen.add(key, fingerprints[i])
	}
	v.probesPaid = own.ProbesPaid
	v.lastLag, v.probed, v.halt = lastLag{state.UsualLag, state.UsualUntil}, own.Probed, restoreHalt(own.Halt)
	for i := range state.Streams {
		saved := &state.Streams[i]
		sym := v.symbols[v.description.Venue.Spell(saved.Symbol)]
		if sym == nil && v.isWildcard() {
			sym = v.symbolOf(&event.Event{Symbol: saved.Symbol})
		}
		if sym == nil {
			continue
		}
		if s := sym.stream(saved.Channel); s != nil && !s.isDerived() {
			sym.halt = restoreHalt(saved.Halt)
			s.restore(saved, own.Late[i])
			own.restore(i, s)
		}
	}
	v.restored = true
}

func (s *stream) restore(saved *checkpoint.Stream, late lateness) {
	open := s.validator.connections
	s.sources = nil
	for _, savedSource := range saved.Sources {
		if conn := open[savedSource.Conn]; conn != nil && s.sourceOn(conn) == nil {
			s.sources = append(s.sources, restoreSource(conn, savedSource))
		}
	}
	s.leader = s.sourceOn(open[saved.Leader])
	if saved.State.Actionable() {
		s.set(market.Waiting, "") // until this validator has given a value of its own
	} else if slices.Contains([]market.State{market.Waiting, market.Stale, market.Rejected}, saved.State) {
		s.set(saved.State, saved.Reason)
	}
	if s.lateness = late; s.isLate() {
		s.becomeLate(late.Reason)
	}
	s.checker.restore(saved)
	s.delivered, s.time, s.deliveredBy = saved.Delivered, saved.Time, open[saved.DeliveredBy]
	s.doubted, s.doubtReason = saved.Doubt.Since, saved.Doubt.Reason
}

func (t *trades) save(saved *checkpoint.Stream) {
	saved.Price, saved.Owed, saved.Settled, saved.Resumable = t.lastPrice, t.owed, t.settled, t.resumable
	t.saveRepair(saved)
	if s := &t.serials; s.known {
		saved.Seq, saved.Series, saved.Held = new(s.last.Last), s.last.Series, convert(s.held, saveTrade)
		saved.Count = checkpoint.Count{
			Abandoned: checkpoint.Serial(s.abandoned), SkipFrom: s.skipFrom, SkipTo: s.skipTo, Stuck: s.stuck, Doubtful: s.doubtful,
		}
	}
}

func (t *trades) restore(saved *checkpoint.Stream) {
	if len(t.sources) > 0 && t.joinedSource() == nil {
		t.sources[0].trades.joined = true
	}
	var count serials
	if c := saved.Count; saved.Seq != nil {
		count = serials{
			known: true, last: event.Serial{Series: saved.Series, Last: *saved.Seq, Count: 1}, held: convert(saved.Held, restoreTrade),
			abandoned: event.Serial(c.Abandoned), skipFrom: c.SkipFrom, skipTo: c.SkipTo, stuck: c.Stuck, doubtful: c.Doubtful,
		}
	}
	if t.validator.restored {
		t.bridge(count, saved)
	} else {
		t.serials, t.owed, t.resumable = count, saved.Owed, saved.Resumable
	}
	t.lastPrice, t.settled = saved.Price, cmp.Or(saved.Settled, t.settled)
	t.restoreRepair(saved)
}

// bridge accounts for the trades between an interruption of the recording and the checkpoint.
func (t *trades) bridge(next serials, saved *checkpoint.Stream) {
	was := &t.serials
	switch {
	case !was.known && saved.Delivered != 0:
		t.owed = cmp.Or(t.owed, missingReason)
		t.settle()
	case !was.known, next.known && next.last.Series == was.last.Series && next.last.Last == was.last.Last:
	case !next.known, near(next.last, was.last) && next.last.Last < was.last.Last:
		// Only the next trade can tell whether the ids go on, or have started over.
		next.known, next.last, next.carried, next.carriedTime = true, was.last, true, max(t.time, was.carriedTime)
	case near(next.last, was.last):
		t.gap(missingReason, next.last.Last-was.last.Last)
	default:
		t.gap(missingReason, 0)
	}
	t.serials, t.owed = next, cmp.Or(t.owed, saved.Owed)
}

func (v *values) save(saved *checkpoint.Stream) {
	if v.ordered {
		saved.Seq = new(v.seq)
	}
	if v.condition.Actionable() && !v.isDerived() {
		saved.Quote = saveQuote(v.served())
	}
}

func (v *values) restore(saved *checkpoint.Stream) {
	if v.ordered = saved.Seq != nil; v.ordered {
		v.seq = *saved.Seq
	}
	if held := restoreQuote(saved.Quote); held != nil && len(v.sources) > 0 && v.faultOf(held) == "" {
		held.Time = saved.Time
		v.publish(held)
	}
}

func (b *books) save(saved *checkpoint.Stream) {
	saved.Seq, saved.Behind, saved.Refreshing, saved.Surveyed = new(b.seq), b.behind, b.refreshing, b.surveyed
}

// restore serves no book while the leader is behind, since subscribers never held that one.
func (b *books) restore(saved *checkpoint.Stream) {
	if b.leader != nil && b.leader.replica.book == nil {
		b.leader = nil
	}
	if b.behind = saved.Behind; b.leader != nil && !b.behind {
		b.serveFrom(b.leader)
	}
	if saved.Seq != nil {
		b.seq = *saved.Seq
	}
	b.refreshing, b.surveyed = saved.Refreshing && b.leader != nil, saved.Surveyed
}
