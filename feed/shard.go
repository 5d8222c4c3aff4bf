package feed

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

// A shard is as much of a feed as one connection carries.
type shard struct {
	links    []*link
	assigned atomic.Pointer[assignment]
}

// An assignment is the topics that a shard carries. It does not change once the shard has it.
type assignment struct {
	topics []venue.Topic
	books  int
	// path is where the venue serves them, if its channels are not all at one URL.
	path string
	// added is the generation in which each topic came. By it, a connection that never saw a topic
	// go can tell that it left and came back, and so must be subscribed afresh.
	added map[venue.Topic]int
}

func (s *shard) load() *assignment { return s.assigned.Load() }

func newAssignment() *assignment { return &assignment{added: map[venue.Topic]int{}} }

func (a *assignment) add(topic venue.Topic, generation int) {
	a.topics = append(a.topics, topic)
	a.added[topic] = generation
	if isBook(topic) {
		a.books++
	}
}

func isBook(topic venue.Topic) bool { return topic.Channel == market.Books }

// urlAt returns where the assignment is served, given one of the feed's URLs.
func (a *assignment) urlAt(configured string) string {
	if a.path == "" {
		return configured
	}
	return strings.TrimRight(configured, "/") + a.path
}

func (a *assignment) has(topic venue.Topic) bool { return a.added[topic] != 0 }

// assign spreads the description's topics over shards. A topic never moves, and a symbol's topics
// stay together where there is room. The feed's lock is held.
func (f *Feed) assign() {
	f.generation++
	wanted := newAssignment()
	for _, topic := range f.description.Topics() {
		if !f.withholds(topic.Symbol) {
			wanted.add(topic, f.generation)
		}
	}
	f.refusals.keepOnly(wanted)

	next := assigner{size: f.settings.Limits.TopicsPerConnection, bySymbol: map[string]*assignment{}, placed: map[venue.Topic]bool{}}
	next.books = cmp.Or(f.settings.Limits.BooksPerConnection, math.MaxInt)
	next.spread = f.settings.Limits.Spread
	if next.size <= 0 || f.settings.Limits.Exclusive {
		next.size = math.MaxInt
	}
	for _, s := range f.shards {
		next.keep(s.load(), wanted)
	}
	fresh := slices.DeleteFunc(wanted.topics, func(topic venue.Topic) bool { return next.placed[topic] })
	pathOf := func(topic venue.Topic) string { return f.settings.Venue.Paths[topic.Channel] }
	slices.SortStableFunc(fresh, func(a, b venue.Topic) int { return cmp.Compare(pathOf(a), pathOf(b)) })
	for len(fresh) > 0 {
		count, path := 1, pathOf(fresh[0])
		for count < min(len(fresh), next.size) && fresh[count].Symbol == fresh[0].Symbol && pathOf(fresh[count]) == path {
			count++
		}
		next.place(fresh[:count], path, f.generation)
		fresh = fresh[count:]
	}

	for i, a := range next.assignments {
		if i == len(f.shards) {
			f.shards = append(f.shards, f.newShard())
		}
		f.shards[i].assigned.Store(a)
	}
	f.shards = slices.DeleteFunc(f.shards, func(s *shard) bool { return len(s.load().topics) == 0 })
}

func (f *Feed) newShard() *shard {
	lines := max(1, f.settings.Lines)
	if f.settings.Limits.Exclusive {
		lines = 1
	}
	s := &shard{}
	for line := range lines {
		s.links = append(s.links, newLink(f, s, line))
	}
	return s
}

// An assigner builds the next assignments.
type assigner struct {
	size        int
	books       int
	spread      int
	assignments []*assignment
	bySymbol    map[string]*assignment
	placed      map[venue.Topic]bool
}

// keep starts an assignment with what is still wanted of an old one.
func (next *assigner) keep(old, wanted *assignment) {
	kept := newAssignment()
	kept.path = old.path
	for _, topic := range old.topics {
		if wanted.has(topic) {
			kept.add(topic, old.added[topic])
			next.bySymbol[topic.Symbol], next.placed[topic] = kept, true
		}
	}
	next.assignments = append(next.assignments, kept)
}

// place finds room for topics of one symbol.
func (next *assigner) place(topics []venue.Topic, path string, generation int) {
	hasBook := slices.ContainsFunc(topics, isBook)
	fits := func(a *assignment) bool {
		return a != nil && a.path == path && len(a.topics)+len(topics) <= next.size && (!hasBook || a.books < next.books)
	}
	target := next.bySymbol[topics[0].Symbol]
	if !fits(target) {
		target = next.choose(fits)
	}
	target.path = path
	for _, topic := range topics {
		target.add(topic, generation)
	}
}

// choose returns the first assignment that fits or, where symbols are spread, the emptiest. It may be new.
func (next *assigner) choose(fits func(*assignment) bool) (chosen *assignment) {
	for _, a := range next.assignments {
		if fits(a) && (chosen == nil || next.spread > 0 && len(a.topics) < len(chosen.topics)) {
			chosen = a
		}
	}
	if chosen == nil || len(chosen.topics) > 0 && len(next.assignments) < next.spread {
		chosen = newAssignment()
		next.assignments = append(next.assignments, chosen)
	}
	return chosen
}
