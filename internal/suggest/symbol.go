package suggest

import (
	"iter"
	"strings"

	"github.com/agnivade/levenshtein"
)

// How a known symbol resembles a typed one, best first.
const (
	sameLetters = iota
	oneSlip
	sameBase
	unlike
)

// Symbol is Nearest for symbols, where two edits are enough to name another instrument: DOGE-USDT is no
// slip for SOL-USDT. It allows other separators, one slip of the keys, or another quote currency.
func Symbol(typed string, known iter.Seq[string]) (nearest string, found bool) {
	best := unlike
	typed = strings.ToUpper(typed)
	for symbol := range known {
		if likeness := compare(typed, strings.ToUpper(symbol)); likeness < best || found && likeness == best && symbol < nearest {
			nearest, best, found = symbol, likeness, true
		}
	}
	return nearest, found
}

func compare(typed, known string) int {
	a, b := strings.ReplaceAll(typed, "-", ""), strings.ReplaceAll(known, "-", "")
	typedBase, _, _ := strings.Cut(typed, "-")
	switch apart := len(a) - len(b); {
	case a == b:
		return sameLetters
	case max(apart, -apart) <= 1 && (isSwap(a, b) || levenshtein.ComputeDistance(a, b) == 1):
		return oneSlip
	case strings.HasPrefix(known, typedBase+"-"):
		return sameBase
	}
	return unlike
}

// isSwap reports whether the words differ only in the order of two neighbours.
func isSwap(a, b string) bool {
	for i := 0; len(a) == len(b) && i+1 < len(a); i++ {
		if a[i] != b[i] {
			return a[i] == b[i+1] && a[i+1] == b[i] && a[i+2:] == b[i+2:]
		}
	}
	return false
}
