package feed

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/tickd/tickd/internal/transport"
	"github.com/tickd/tickd/internal/venue"
)

const (
	// longestReason is in characters.
	longestReason = 360
	// shortestToken keeps a URL's "v=2" from hiding every 2.
	shortestToken = 4
	// shortestLiteral keeps a URL's "depth=1000" or "top=true" from breaking the JSON of a recorded frame.
	shortestLiteral = 8
)

// secrets hides a feed's credentials, in each spelling that an error or a venue may give them.
type secrets struct {
	// replacer hides those that the venue knows, and inReasons also the proxy's. A password may be
	// an ordinary word, which must stay in recorded data. Either is nil if there are none.
	replacer, inReasons *strings.Replacer
}

func secretsOf(settings Options) secrets {
	values := []string{settings.Key, settings.Secret}
	for _, raw := range settings.URLs {
		values = append(values, secretsIn(raw)...)
	}
	if settings.Venue != nil {
		options := venue.Options{Key: settings.Key, Secret: settings.Secret, Now: time.Now}
		values = append(values, secretsInHeader(settings.Venue.NewProtocol(options).Open().Header)...)
	}
	known := hider(values)
	if via := settings.Proxy; via != nil && via.User != nil {
		password, _ := via.User.Password()
		values = append(values, password, transport.ProxyToken(via))
	}
	return secrets{replacer: known, inReasons: hider(values)}
}

func hider(values []string) *strings.Replacer {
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
		return nil
	}
	return strings.NewReplacer(pairs...)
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
	return slices.DeleteFunc(parts, isTooPlain)
}

// secretsInHeader also finds the token in "Bearer TOKEN", and those in "a=TOKEN; b=TOKEN".
func secretsInHeader(header http.Header) (parts []string) {
	for _, values := range header {
		for part := range strings.SplitSeq(strings.Join(values, ";"), ";") {
			part = strings.TrimSpace(part)
			parts = append(parts, part, part[strings.IndexAny(part, " =")+1:])
		}
	}
	return slices.DeleteFunc(parts, isTooPlain)
}

func isTooPlain(part string) bool {
	return len(part) < shortestToken || len(part) < shortestLiteral && json.Valid([]byte(part))
}

func (s secrets) hide(text string) string {
	if s.inReasons == nil {
		return text
	}
	return s.inReasons.Replace(text)
}

// clean makes text from a venue or the network fit for a log or a status: one short line, with no secret.
func (s secrets) clean(text string) string { return s.cleanTo(longestReason, text) }

func (s secrets) cleanTo(longest int, text string) string {
	var line []rune
	for _, r := range s.hide(text) {
		if len(line) == longest {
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
