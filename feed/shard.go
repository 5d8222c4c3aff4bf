package feed

import (
	"cmp"
	"math"
	"slices"
	"sync/atomic"

	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

// A shard is as much of a feed as one connection carries.
type shard struct {
	links []*link
	hand  atomic.Pointer[hand]
}

// A hand is the topics that were dealt to a shard. It does not change once the shard holds it.
type hand struct {
	topics []venue.Topic
	books  int
	// dealt is the number of the deal that brought each topic. It shows that a topic left and came
	// back, and so needs a new snapshot, to a connection that never saw it go.
	dealt map[venue.Topic]int
}

func (s *shard) load() *hand { return s.hand.Load() }

func newHand() *hand { return &hand{dealt: map[venue.Topic]int{}} }

func (h *hand) add(topic venue.Topic, deal int) {
	h.topics = append(h.topics, topic)
	h.dealt[topic] = deal
	if isBook(topic) {
		h.books++
	}
}

func isBook(topic venue.Topic) bool { return topic.Channel == market.Books }

func (h *hand) has(topic venue.Topic) bool { return h.dealt[topic] != 0 }

// deal spreads the description's topics over shards. A topic never moves, and a symbol's topics
// stay together where there is room. The feed's lock is held.
func (f *Feed) deal() {
	f.deals++
	wanted := newHand()
	for _, topic := range f.description.Topics() {
		wanted.add(topic, f.deals)
	}
	f.refusals.keepOnly(wanted)

	d := dealer{size: f.settings.Limits.TopicsPerConnection, homes: map[string]*hand{}, placed: map[venue.Topic]bool{}}
	d.books = cmp.Or(f.settings.Limits.BooksPerConnection, math.MaxInt)
	if d.size <= 0 || f.settings.Limits.Exclusive {
		d.size = math.MaxInt
	}
	for _, s := range f.shards {
		d.keep(s.load(), wanted)
	}
	fresh := slices.DeleteFunc(wanted.topics, func(topic venue.Topic) bool { return d.placed[topic] })
	for len(fresh) > 0 {
		n := 1
		for n < min(len(fresh), d.size) && fresh[n].Symbol == fresh[0].Symbol {
			n++
		}
		d.place(fresh[:n], f.deals)
		fresh = fresh[n:]
	}

	for i, h := range d.hands {
		if i == len(f.shards) {
			f.shards = append(f.shards, f.newShard())
		}
		f.shards[i].hand.Store(h)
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

// A dealer builds the next hands.
type dealer struct {
	size   int
	books  int
	hands  []*hand
	homes  map[string]*hand
	placed map[venue.Topic]bool
}

// keep starts a hand with what is still wanted of an old one.
func (d *dealer) keep(old, wanted *hand) {
	kept := newHand()
	for _, topic := range old.topics {
		if wanted.has(topic) {
			kept.add(topic, old.dealt[topic])
			d.homes[topic.Symbol], d.placed[topic] = kept, true
		}
	}
	d.hands = append(d.hands, kept)
}

// place finds room for topics of one symbol.
func (d *dealer) place(topics []venue.Topic, deal int) {
	hasBook := slices.ContainsFunc(topics, isBook)
	fits := func(h *hand) bool {
		return h != nil && len(h.topics)+len(topics) <= d.size && (!hasBook || h.books < d.books)
	}
	home := d.homes[topics[0].Symbol]
	if !fits(home) {
		i := slices.IndexFunc(d.hands, fits)
		if i < 0 {
			i, d.hands = len(d.hands), append(d.hands, newHand())
		}
		home = d.hands[i]
	}
	for _, topic := range topics {
		home.add(topic, deal)
	}
}
