// Package suggest finds what a mistyped word was probably meant to be.
package suggest

import (
	"iter"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the known word closest to typed, ignoring case, if any is within a third of
// its length (and at least two edits).
func Nearest(typed string, known iter.Seq[string]) (nearest string, found bool) {
	typed = strings.ToLower(typed)
	best := max(2, len(typed)/3) + 1
	for word := range known {
		if apart := len(word) - len(typed); max(apart, -apart) > best {
			continue
		}
		distance := levenshtein.ComputeDistance(typed, strings.ToLower(word))
		if distance < best || found && distance == best && word < nearest {
			nearest, best, found = word, distance, true
		}
	}
	return nearest, found
}
