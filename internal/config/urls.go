package config

import (
	"net/url"
	"slices"
	"strings"
	"unicode"
)

var (
	webSchemes    = []string{"https", "http"}
	socketSchemes = []string{"wss", "ws"}
)

// url checks a URL, and returns nil if it is bad. No message repeats it, since it may hold a token.
func (t *table) url(key string, s text, schemes []string, example string) *url.URL {
	if t.refuseLookAlikeWithin(key, s) {
		return nil
	}
	u, err := url.Parse(s.value)
	var fault string
	switch {
	case !strings.Contains(s.value, "://"):
		fault = "has no scheme"
	case err != nil || strings.ContainsFunc(s.value, unicode.IsSpace):
		fault = "is not a well-formed URL"
	case !slices.Contains(schemes, u.Scheme) && s.fromEnvironment():
		fault = "has another scheme"
	case !slices.Contains(schemes, u.Scheme):
		fault = "starts with " + u.Scheme + "://"
	case u.Hostname() == "" || strings.ContainsAny(u.Host, "*$"):
		fault = "does not name one host"
	case u.Port() != "" && !isPort(u.Port()):
		fault = "has a port above 65535"
	case u.User != nil:
		fault = "holds a user name or password"
	default:
		u.Host = strings.ToLower(u.Host)
		return u
	}
	t.invalid(s.line, "%s %s; write %s and a host, as in %q", key, fault, strings.Join(schemes, ":// or ")+"://", example)
	return nil
}

// site returns a web URL's scheme and host, or "" if it is bad or holds more than those.
func (t *table) site(key string, s text, example string) string {
	u := t.url(key, s, webSchemes, example)
	if u == nil {
		return ""
	}
	if hasPath(u) {
		t.invalid(s.line, "%s goes on past the host; write only the scheme, host and port, as in %q", key, example)
		return ""
	}
	return u.Scheme + "://" + u.Host
}

// hasPath reports whether a URL goes on past its host.
func hasPath(u *url.URL) bool {
	return strings.Trim(u.Path, "/") != "" || u.RawQuery != "" || u.Fragment != ""
}
