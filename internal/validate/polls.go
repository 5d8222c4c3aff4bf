package validate

import (
	"cmp"
	"slices"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/recording/checkpoint"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

// answerWait is how long something that is due may take to come.
func (v *Validator) answerWait() int64 { return cmp.Or(v.maxLag(), longestLag) }

// A poller asks for a stream's figures over REST, a pause after each reply, so a slow host is asked less often.
type poller struct {
	*values
	poll checkpoint.Poll
}

func newValueChecker(s *stream) checker {
	v := &values{stream: s}
	switch poll, found := s.validator.description.Venue.Polls[s.channel.Name]; {
	case !found:
		return v
	case poll.Supplement:
		return &supplemented{poller{values: v}}
	}
	return &polled{poller{values: v}}
}

func (p *poller) pause() int64 {
	d := p.validator.description
	return int64(d.Venue.PollEvery(p.channel.Name, len(d.Symbols)))
}

func (p *poller) wait() int64 { return p.validator.answerWait() }

// isDue reports whether to ask now. The feed goes on trying by itself, so a request is seldom repeated.
func (p *poller) isDue() bool {
	if p.poll.Asked != 0 {
		return len(p.sources) > 0 && p.now()-p.poll.Asked >= askAgain
	}
	return len(p.sources) > 0 && p.now()-p.poll.Answered >= p.pause()
}

func (p *poller) isOverdue() bool { return p.now()-p.poll.Answered > p.pause()+p.wait() }

func (p *poller) ask() {
	p.poll.Asked = p.now()
	fetch := venue.Fetch{Kind: venue.Polled, Topic: venue.Topic{Channel: p.channel.Name, Symbol: p.symbol.name}}
	p.validator.demands.Raise(frame.Demand{Conn: p.sources[0].conn.id, Fetch: fetch})
}

// fetchAgain follows a reply that could not be read. Asking at once could spend the whole budget.
func (p *poller) fetchAgain(*source) {
	p.poll.Asked = min(p.poll.Asked, p.now()+p.pause()-askAgain)
}

func (p *poller) save(saved *checkpoint.Stream) {
	p.values.save(saved)
	saved.Poll = p.poll
}

func (p *poller) restore(saved *checkpoint.Stream) {
	p.values.restore(saved)
	p.poll = saved.Poll
}

// polled checks a channel that has no stream at the venue. Its sources only say whom to ask.
type polled struct{ poller }

func (p *polled) attached(*source) {
	if len(p.sources) == 1 {
		p.ask()
	}
}

// detached asks again at once, since a request ends with its connection.
func (p *polled) detached(gone *source) {
	if len(p.sources) > 0 {
		if gone == p.leader {
			p.leader = p.sources[0]
		}
		p.ask()
	}
}

func (*polled) doubt(*source, bool) {}

func (p *polled) tick() {
	if p.condition.Actionable() && p.isOverdue() {
		p.set(market.Stale, "the venue has not answered the poll for it")
	}
	if p.isDue() {
		p.ask()
	}
}

func (p *polled) takeReply(e *event.Event) {
	if len(p.sources) == 0 {
		return
	}
	from := cmp.Or(p.sourceOn(p.validator.connections[p.validator.frame.Conn]), p.sources[0])
	slow := p.poll.Asked != 0 && p.now()-p.poll.Asked > p.wait()
	if e.Time != 0 && (e.Time < p.time && p.condition.Actionable() || slow && p.validator.age(from.conn, e) > p.wait()) {
		p.poll.Asked = p.now() + p.pause() - askAgain // it is from a lagging cache, or was long on its way
		return
	}
	p.poll.Asked, p.poll.Answered, p.leader = 0, p.now(), from
	p.take(from, e)
}

// failed gives the cause to a stream that has no value, or has no such symbol. Any other lasts until it is overdue.
func (p *polled) failed(reason string, noSuchSymbol bool) {
	switch {
	case len(p.sources) == 0:
	case noSuchSymbol:
		p.set(market.Rejected, reason)
	case !p.condition.Actionable():
		p.set(p.condition, reason)
	}
}

// supplemented checks a streamed channel, and adds the figures that a poll gives. They are left out
// until it is answered, and once it is overdue.
type supplemented struct{ poller }

func (s *supplemented) take(from *source, e *event.Event) {
	if extra := s.poll.Figures; len(extra) == len(e.Figures) && !s.isOverdue() {
		for i := range extra {
			e.Figures[i] = cmp.Or(e.Figures[i], extra[i])
		}
	}
	s.values.take(from, e)
}

// tick asks on behalf of every symbol, unless another has just done so.
func (s *supplemented) tick() {
	v := s.validator
	if v.description.HasREST && s.isDue() && s.now()-v.supplementAsked >= s.wait() {
		v.supplementAsked = s.now()
		s.ask()
	}
}

func (s *supplemented) takeReply(e *event.Event) {
	if e.Kind == event.Invalid {
		s.validator.reject(Impossible, s.stream, e.Reason)
	}
	s.poll = checkpoint.Poll{Answered: s.now(), Figures: slices.Clone(e.Figures)}
}
