package config

import (
	"net/url"
	"slices"
	"strings"
)

const exampleProxy = "socks5h://user:password@proxy.example.com:1080"

var proxySchemes = []string{"http", "https", "socks5", "socks5h"}

// readProxy repeats no part of the value, since a password with a stray character may land in any.
func readProxy(t *feedTable, f *Feed) {
	s, ok := t.text("proxy")
	if !ok || s.value == "" { // as from a variable that is empty on this machine
		return
	}
	u, err := url.Parse(s.value)
	switch {
	case err == nil && !slices.Contains(proxySchemes, u.Scheme), !strings.Contains(s.value, "://"):
		t.invalid(s.line, "proxy must start with http://, https://, socks5:// or socks5h://, as in %q", exampleProxy)
	case err != nil, u.Hostname() == "", u.Port() != "" && !isPort(u.Port()), strings.Trim(u.Path, "/")+u.RawQuery+u.Fragment != "":
		t.invalid(s.line, "proxy is not just a scheme, a login, a host and a port, as in %q; in a password, write / as %%2F, ? as %%3F, # as %%23, %% as %%25 and a space as %%20", exampleProxy)
	case t.has("replay"):
	case len(f.URLs) == 0 && t.venue.Simulated, slices.ContainsFunc(f.URLs, func(address string) bool { return !strings.HasPrefix(address, "ws") }):
		t.unsuited(s.line, "proxy is for a feed that dials a ws:// or wss:// url; remove it")
	default:
		f.Proxy = u
	}
}
