package feed

import (
	"cmp"
	"encoding/json"
	"net/url"
	"slices"
	"strings"
	"unicode"
)

const (
	// longestReason is in characters.
	longestReason = 300
	// shortestToken keeps a URL's "v=2" from hiding every 2.
	shortestToken = 4
	// shortestLiteral keeps a URL's "depth=1000" or "top=true" from breaking the JSON of a recorded frame.
	shortestLiteral = 8
)

// secrets hides a feed's credentials, in each spelling that an error or a venue may give them.
type secrets struct {
	// replacer is nil if there are none.
	replacer *strings.Replacer
}

func secretsOf(settings Options) secrets {
	values := []string{settings.Key, settings.Secret}
	for _, raw := range settings.URLs {
		values = append(values, secretsIn(raw)...)
	}
	var spellings []string
	for _, value := range values {
		if value != "" {
			quoted, _ := json.Marshal(value) // a string always encodes
			spellings = append(spellings, value, url.QueryEscape(value), url.PathEscape(value), string(quoted[1:len(quoted)-1]))
		}
	}
	// Longest first, since one secret may begin with another.
	slices.SortFunc(spellings, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, spelling := range spellings {
		pairs = append(pairs, spelling, "[hidden]")
	}
	if len(pairs) == 0 {
		return secrets{}
	}
	return secrets{strings.NewReplacer(pairs...)}
}

func secretsIn(rawURL string) []string {
	u, err := url.Parse(rawURL)
	if err != nil {
		return []string{rawURL}
	}
	var parts []string
	for pair := range strings.SplitSeq(u.RawQuery, "&") {
		_, value, _ := strings.Cut(pair, "=")
		plain, _ := url.QueryUnescape(value)
		parts = append(parts, pair, value, plain)
	}
	return slices.DeleteFunc(parts, func(part string) bool {
		return len(part) < shortestToken || len(part) < shortestLiteral && json.Valid([]byte(part))
	})
}

func (s secrets) hide(text string) string {
	if s.replacer == nil {
		return text
	}
	return s.replacer.Replace(text)
}

// clean makes text from a venue or the network fit for a log or a status: one short line, with no secret.
func (s secrets) clean(text string) string {
	var line []rune
	for _, r := range s.hide(text) {
		if len(line) == longestReason {
			return string(line) + "…"
		}
		if !unicode.IsPrint(r) {
			r = ' '
		}
		line = append(line, r)
	}
	return string(line)
}

// publicURL leaves out the parts of a URL that may hold a secret.
func (s secrets) publicURL(rawURL string) string {
	u, err := url.Parse(rawURL)
	if err != nil {
		return ""
	}
	return u.Scheme + "://" + u.Host + s.hide(u.EscapedPath())
}
