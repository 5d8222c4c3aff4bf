package broadcast

import (
	"maps"
	"slices"

	"github.com/tickd/tickd/internal/naming"
	"github.com/tickd/tickd/market"
)

// A directory finds streams by name. Besides those that are present, it holds removed streams and
// placeholders for symbols of wildcard feeds, for as long as they have subscribers.
type directory struct {
	exact  map[market.Stream]*stream
	folded map[market.Stream][]*stream // without placeholders

	// listed is the present streams, oldest first. Its elements are never overwritten, so a copy of
	// the slice may be read without the lock.
	listed   []*stream
	unlisted bool   // listed holds streams that are no longer present
	births   uint64 // how many streams have been listed
}

// A spelling is a name as a client typed it, with the forms under which it is looked up.
type spelling struct {
	text   string
	typed  market.Stream
	ticker market.Stream // its Symbol is empty if no ticker can be spelled so
	folded market.Stream
}

func spell(text string) (spelling, error) {
	typed, err := market.ParseStream(text)
	name := spelling{text: text, typed: typed, ticker: typed, folded: fold(typed)}
	var notTicker error
	if name.ticker.Symbol, notTicker = naming.Ticker(typed.Symbol); notTicker != nil {
		name.ticker.Symbol = ""
	}
	return name, err
}

func fold(id market.Stream) market.Stream {
	id.Symbol = market.FoldSymbol(id.Symbol)
	return id
}

// lookup returns the acceptable stream that is closest to the spelling, or nil.
func (d *directory) lookup(name spelling, acceptable func(*stream) bool) *stream {
	for _, id := range [...]market.Stream{name.typed, name.ticker} {
		if s := d.exact[id]; s != nil && acceptable(s) {
			return s
		}
	}
	alike := d.folded[name.folded]
	if i := slices.IndexFunc(alike, acceptable); i >= 0 {
		return alike[i]
	}
	return nil
}

func (d *directory) list(s *stream) {
	s.present = true
	s.feed.present++
	delete(s.feed.placeholders, s)
	d.births++
	if !s.listed {
		s.listed, d.listed = true, append(d.listed, s)
	}
	if !slices.Contains(d.folded[s.folded], s) {
		d.folded[s.folded] = append(d.folded[s.folded], s)
	}
}

func (d *directory) unlist(s *stream) { s.present, d.unlisted = false, true }

func (d *directory) compact() {
	if d.unlisted {
		d.unlisted = false
		d.listed = slices.DeleteFunc(slices.Clone(d.listed), func(s *stream) bool {
			s.listed = s.present
			return !s.present
		})
	}
}

func (d *directory) dropIfUnused(s *stream) {
	if s.present || s.hasMembers() {
		return
	}
	delete(d.exact, s.id)
	if s.feed != nil {
		delete(s.feed.placeholders, s)
	}
	if alike := slices.DeleteFunc(d.folded[s.folded], func(other *stream) bool { return other == s }); len(alike) > 0 {
		d.folded[s.folded] = alike
	} else {
		delete(d.folded, s.folded)
	}
}

// absent counts the streams that are kept only for their subscribers.
func (d *directory) absent() int { return len(d.exact) - len(d.listed) }

// eachOf calls do for each of the feed's streams, oldest first, and then for its placeholders. It takes
// the lock, a slice at a time.
func (h *Hub) eachOf(f *feed, do func(*stream)) {
	var listed, placeholders []*stream
	h.locked(func() { listed, placeholders = h.streams.listed, slices.Collect(maps.Keys(f.placeholders)) })
	own := slices.DeleteFunc(slices.Clone(listed), func(s *stream) bool { return s.id.Feed != f.name })
	inSlices(h, append(own, placeholders...), func(s *stream) {
		if s.feed == f {
			do(s)
		}
	})
}
