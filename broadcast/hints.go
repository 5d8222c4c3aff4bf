package broadcast

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/tickd/tickd/internal/glob"
	"github.com/tickd/tickd/internal/suggest"
	"github.com/tickd/tickd/market"
)

const (
	// maxSuggestions bounds the work that a request full of unknown names can cause.
	maxSuggestions = 3
	// maxListed is how many feeds, channels or symbols a hint names.
	maxListed = 5

	whereToLook = "GET /v1/streams lists them."
)

func (sel *selection) refuseUnknown() *Refusal {
	r := &Refusal{Code: UnknownStream, Message: sel.explain(sel.unknown, "no stream %s; %s", "%d more are unknown.")}
	for _, name := range sel.unknown {
		r.Streams = append(r.Streams, name.text)
	}
	return r
}

// hint tells of the patterns that match nothing. They are no error, since a reload may add their streams.
func (sel *selection) hint() string {
	unmatched := slices.DeleteFunc(slices.Clone(sel.doubtful), func(name spelling) bool { return sel.matched[name.folded] })
	return sel.explain(unmatched, "no stream matches %s yet; %s", "%d more patterns match nothing.")
}

// explain gives advice on the first few names, and counts the rest.
func (sel *selection) explain(names []spelling, each, rest string) string {
	if len(names) == 0 {
		return ""
	}
	visible := within(sel.scope, sel.listed)
	var sentences []string
	for _, name := range names[:min(len(names), maxSuggestions)] {
		sentences = append(sentences, fmt.Sprintf(each, name.typed, advise(name.folded, visible)))
	}
	if more := len(names) - maxSuggestions; more > 0 {
		sentences = append(sentences, fmt.Sprintf(rest, more))
	}
	return strings.Join(sentences, " ")
}

// advise mends a name part by part, which compares far less text than whole names would. At a part that
// is near none, it says what there is in its place.
func advise(typed market.Stream, streams []*stream) string {
	if len(streams) == 0 {
		return whereToLook
	}
	streams = slices.Clone(streams)
	var others string
	mend := func(word string, part func(*stream) string, nearest func(string, iter.Seq[string]) (string, bool)) (string, bool) {
		if word == market.Any {
			return word, true
		}
		var found bool
		fits := func(s *stream) bool { return part(s) == word }
		if strings.Contains(word, market.Any) {
			folded := market.FoldSymbol(word)
			fits = func(s *stream) bool { return glob.Match(folded, market.FoldSymbol(part(s))) }
			found = slices.ContainsFunc(streams, fits)
		} else {
			word, found = nearest(word, distinct(streams, part))
		}
		if !found {
			others = firstFew(distinct(streams, part))
		}
		streams = slices.DeleteFunc(streams, func(s *stream) bool { return !fits(s) })
		return word, found
	}
	feed, found := mend(typed.Feed, func(s *stream) string { return s.id.Feed }, suggest.Nearest)
	if !found {
		return fmt.Sprintf("the feeds are %s.", others)
	}
	channel, found := mend(string(typed.Channel), func(s *stream) string { return string(s.id.Channel) }, suggest.Nearest)
	if !found {
		return fmt.Sprintf("%s:*:* has the channels %s.", feed, others)
	}
	symbol, found := mend(typed.Symbol, func(s *stream) string { return s.id.Symbol }, suggest.Symbol)
	if !found {
		return fmt.Sprintf("%s:%s:* has %s. Another symbol must first be added to the feed's symbols in the config.", feed, channel, others)
	}
	return fmt.Sprintf("did you mean %s:%s:%s?", feed, channel, symbol)
}

// distinct yields each value of one part of the streams' names once.
func distinct(streams []*stream, part func(*stream) string) iter.Seq[string] {
	return func(yield func(string) bool) {
		seen := map[string]bool{}
		for _, s := range streams {
			if word := part(s); !seen[word] {
				if seen[word] = true; !yield(word) {
					return
				}
			}
		}
	}
}

func firstFew(words iter.Seq[string]) string {
	all := slices.Collect(words)
	if more := len(all) - maxListed; more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(all[:maxListed], ", "), more)
	}
	return strings.Join(all, ", ")
}
