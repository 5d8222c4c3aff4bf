package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tickd/tickd/internal/suggest"
)

// maxReported keeps a file that is no config at all from flooding the log.
const maxReported = 100

type mistake struct {
	line    int
	message string
}

// report joins the mistakes in the order of their lines.
func report(path string, mistakes []mistake) error {
	slices.SortFunc(mistakes, func(a, b mistake) int {
		return cmp.Or(cmp.Compare(a.line, b.line), cmp.Compare(a.message, b.message))
	})
	var all []error
	for i, m := range mistakes {
		if i == maxReported {
			all = append(all, fmt.Errorf("%s:%d: and %d more from here on", path, m.line, len(mistakes)-i))
			break
		}
		all = append(all, fmt.Errorf("%s:%d: %s", path, m.line, m.message))
	}
	return errors.Join(all...)
}

// refuseUnknownKeys runs last, when every key that tickd knows has been asked for.
func (r *reader) refuseUnknownKeys() {
	for _, t := range r.opened {
		for key, definitions := range t.node.fields {
			if r.known[t.title][key] {
				continue
			}
			for _, n := range definitions {
				t.malformed(n.line, "unknown key %.60q in %s; %s", key, t.title, r.adviseOnKey(t.title, key))
			}
		}
	}
}

func (r *reader) adviseOnKey(title, key string) string {
	meant := keysMeantBy(key)
	if at := slices.IndexFunc(meant, func(k string) bool { return r.known[title][k] }); at >= 0 {
		return fmt.Sprintf("did you mean %q?", meant[at])
	}
	nearest, isNear := suggest.Nearest(key, maps.Keys(r.known[title]))
	isSlip := isNear || len(meant) > 0 && !strings.HasPrefix(title, genericTitle)
	var homes []string
	for other, keys := range r.known {
		// A description has keys such as "symbol", which elsewhere are more likely a slip.
		if keys[key] && (!isSlip || !strings.HasPrefix(other, genericTitle)) {
			homes = append(homes, other)
		}
	}
	if len(homes) > 0 {
		slices.Sort(homes)
		return "it belongs in " + series(homes, "or")
	}
	if isNear {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return "the keys there are " + series(slices.Sorted(maps.Keys(r.known[title])), "and")
}

// didYouMean returns ` (did you mean "x"?)`, or nothing if no known word is near.
func didYouMean(typed string, known []string) string {
	if nearest, ok := suggest.Nearest(typed, slices.Values(known)); ok {
		return fmt.Sprintf(" (did you mean %q?)", nearest)
	}
	return ""
}

// series writes "a, b and c".
func series[T any](items []T, conjunction string) string {
	words := make([]string, len(items))
	for i, item := range items {
		words[i] = fmt.Sprint(item)
	}
	if last := len(words) - 1; last > 0 {
		return strings.Join(words[:last], ", ") + " " + conjunction + " " + words[last]
	}
	return strings.Join(words, "")
}
