package suggest

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
)

// WarningHeader is the HTTP header that tells of a part of a request that had no effect.
const WarningHeader = "Tickd-Warning"

// maxIgnored is how many parameters a warning names.
const maxIgnored = 3

// Ignored says which of a query's parameters are not among those known, or returns "". Every route also
// takes token. It never repeats a value, which may be a secret.
func Ignored(query url.Values, known ...string) string {
	var sentences []string
	for _, name := range slices.Sorted(maps.Keys(query)) {
		if name == "token" || slices.Contains(known, name) || len(sentences) == maxIgnored {
			continue
		}
		advice := "this route takes none."
		if meant, found := Nearest(name, slices.Values(known)); found {
			advice = "did you mean " + meant + "?"
		} else if len(known) > 0 {
			advice = "this route takes " + strings.Join(known, ", ") + "."
		}
		sentences = append(sentences, fmt.Sprintf("the parameter %+.20q is ignored; %s", name, advice))
	}
	return strings.Join(sentences, " ")
}
