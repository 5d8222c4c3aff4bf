package feed

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/tickd/tickd/internal/wake"
)

// gatherFor is how long a clock waits, before it starts, for the other replays at its speed to be
// subscribed to.
const gatherFor = 500 * time.Millisecond

// ReplayClocks are a daemon's clocks, one for each speed. The zero value is ready.
type ReplayClocks struct {
	mu      sync.Mutex
	bySpeed map[float64]*replayClock
}

// Expect says which feeds there are, before any new one among them starts.
func (all *ReplayClocks) Expect(feeds []Options) {
	counts := map[float64]int{}
	for _, settings := range feeds {
		if settings.Replay != "" {
			counts[settings.Speed]++
		}
	}
	for speed, count := range counts {
		c := all.at(speed)
		c.mu.Lock()
		c.expected = count
		c.mu.Unlock()
	}
}

func (all *ReplayClocks) at(speed float64) *replayClock {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.bySpeed == nil {
		all.bySpeed = map[float64]*replayClock{}
	}
	if all.bySpeed[speed] == nil {
		all.bySpeed[speed] = &replayClock{speed: speed}
	}
	return all.bySpeed[speed]
}

// A replayClock maps recorded time to real time, and gives its players turns in the order of their
// frames. Delays do not add up, and a step back in recorded time takes no time.
type replayClock struct {
	speed float64

	mu       sync.Mutex
	expected int
	players  []*player
	// sender is the one whose frames may still be in the pipeline, or nil.
	sender *player
	// recorded is the time of the latest frame, and due is when that was to be played. Until the clock has
	// started, recorded is 0 and due is when it gives up waiting for more players.
	recorded int64
	due      time.Time
}

// A player is one replay's place on a clock, which guards it.
type player struct {
	clock *replayClock
	name  string
	// flush waits until the player's frames have been published.
	flush func(context.Context) error
	woken wake.Signal
	// next is the time of the frame that it has in hand, if waiting.
	next    int64
	waiting bool
	// arrived means that it has had a frame in hand, and begun that it has played one.
	arrived, begun bool
}

// join holds the clock until the new player has a frame in hand. It returns the recorded time that the
// clock has reached, or 0.
func (c *replayClock) join(name string, flush func(context.Context) error) (p *player, reached int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.players) == 0 {
		c.recorded, c.due = 0, time.Now().Add(gatherFor)
	}
	p = &player{clock: c, name: name, flush: flush, woken: wake.NewSignal()}
	c.players = append(c.players, p)
	return p, c.recorded
}

func (p *player) leave() {
	c := p.clock
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.players = slices.DeleteFunc(c.players, func(other *player) bool { return other == p }); c.sender == p {
		c.sender = nil
	}
	c.wake(c.first())
}

// await returns when a frame of that time is due, and all earlier ones of other players have been published.
func (p *player) await(ctx context.Context, recorded int64) error {
	for ctx.Err() == nil {
		var timer <-chan time.Time
		switch step, wait := p.ask(recorded); step {
		case play:
			return nil
		case yield:
			if err := p.flush(ctx); err != nil {
				return err
			}
			p.yielded()
			continue
		case sleep:
			timer = time.After(wait)
		}
		select {
		case <-p.woken:
		case <-timer:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// A step is what a player with a frame in hand must do.
type step uint8

const (
	play  step = iota
	sleep      // until the frame is due
	yield      // flush, since another's frame is next
	queue      // until it is woken
)

func (p *player) ask(recorded int64) (step, time.Duration) {
	c := p.clock
	c.mu.Lock()
	defer c.mu.Unlock()
	if !p.arrived && c.recorded != 0 {
		c.due = time.Now() // the clock has stood while this player read up to it
	}
	p.next, p.waiting, p.arrived = recorded, true, true
	switch first := c.first(); {
	case first != nil && first != p && c.sender == p:
		return yield, 0
	case first != p || c.sender != nil && c.sender != p:
		c.wake(first)
		return queue, 0
	}
	due := c.dueAt(recorded)
	if wait := time.Until(due); wait > 0 {
		return sleep, wait
	}
	c.recorded, c.due, c.sender, p.waiting, p.begun = recorded, due, p, false, true
	return play, 0
}

func (p *player) yielded() {
	p.clock.mu.Lock()
	defer p.clock.mu.Unlock()
	p.clock.sender = nil
}

// first returns the player with the earliest frame, or nil if some player has none in hand. Among equal
// times the order is that of names, as in tickd decode.
func (c *replayClock) first() *player {
	if len(c.players) == 0 || slices.ContainsFunc(c.players, func(p *player) bool { return !p.waiting }) {
		return nil
	}
	return slices.MinFunc(c.players, func(a, b *player) int { return cmp.Or(cmp.Compare(a.next, b.next), cmp.Compare(a.name, b.name)) })
}

// wake rouses the first player, if there is one, or the sender who must yield to it.
func (c *replayClock) wake(first *player) {
	if first != nil {
		cmp.Or(c.sender, first).woken.Send()
	}
}

func (c *replayClock) dueAt(recorded int64) time.Time {
	const longest = float64(1 << 62) // keeps the conversion in range
	switch now := time.Now(); {
	case c.recorded == 0 && len(c.players) < c.expected && now.Before(c.due):
		return c.due
	case !slices.ContainsFunc(c.players, func(p *player) bool { return p.begun }):
		return now // captures may be years apart
	}
	return c.due.Add(time.Duration(min(float64(max(recorded-c.recorded, 0))/c.speed, longest)))
}
