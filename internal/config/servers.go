package config

import (
	"slices"
	"strings"

	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/itch/wire"
)

// readServers reads the keys of a multicast feed. Its udp URLs are lines that are all read, and no fallbacks.
func readServers(t *feedTable, f *Feed) {
	servers := venue.Servers{
		Retransmit: t.serverURL("retransmit_url", "udp", "udp://192.0.2.10:26401"),
		Snapshot:   t.serverURL("snapshot_url", "tcp", "tcp://192.0.2.11:26402"),
	}
	if s, ok := t.text("interface"); ok {
		servers.Interface = strings.TrimSpace(s.value)
	}
	if !slices.Contains(t.venue.Schemes, "udp") {
		for _, key := range []string{"retransmit_url", "snapshot_url", "interface"} {
			if t.has(key) {
				t.unsuited(t.line(key), `%s has no %s, which is for venue = "itch"; remove it`, t.venue.Name, key)
			}
		}
		return
	}
	if len(f.URLs) == 0 {
		return
	}
	checkLogin(t, "key", f.Key, wire.UserWidth)
	checkLogin(t, "secret", f.Secret, wire.PasswordWidth)

	lines := slices.DeleteFunc(slices.Clone(f.URLs), func(url string) bool { return !strings.HasPrefix(url, "udp:") })
	switch {
	case len(lines) == 0:
		for _, key := range []string{"retransmit_url", "interface"} {
			if t.has(key) {
				t.invalid(t.line(key), "%s is for udp:// lines, and url is tcp://; remove it", key)
			}
		}
	case len(lines) < len(f.URLs):
		t.invalid(t.line("url"), "url has both udp:// and tcp://; list the UDP lines, or name the SoupBinTCP server")
	case f.Lines > 1:
		t.invalid(t.line("lines"), "lines is above 1, but every udp:// in url is read already; list lines A and B there, and remove lines")
	case len(slices.Compact(slices.Sorted(slices.Values(lines)))) < len(lines):
		t.invalid(t.line("url"), "url lists a line twice; give each its own group or port")
	default:
		f.URLs, servers.OtherLines = lines[:1], lines[1:]
	}
	f.Servers = servers
}

// serverURL returns a scheme, host and port, or "".
func (t *feedTable) serverURL(key, scheme, example string) string {
	s, ok := t.text(key)
	if !ok {
		return ""
	}
	u := t.url(key, s, []string{scheme}, example)
	if u == nil {
		return ""
	}
	if u.Port() == "" {
		t.invalid(s.line, "%s has no port; add it, as in %q", key, example)
	}
	return u.Scheme + "://" + u.Host
}

// checkLogin keeps a credential from running into the next field of SoupBinTCP's login.
func checkLogin(t *feedTable, key, value string, width int) {
	if len(value) > width || strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r > '~' }) {
		t.invalid(t.line(key), "%s does not fit the login at %s; it takes up to %d characters of plain ASCII", key, t.venue.Name, width)
	}
}
