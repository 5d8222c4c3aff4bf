package config

import (
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"github.com/tickd/tickd/internal/access"
)

const (
	defaultListen      = "127.0.0.1:8080"
	defaultAdminListen = "127.0.0.1:8081"
)

// hostName wants a letter, so that a mistyped IP address does not pass for a name.
var hostName = regexp.MustCompile(`^[\w.-]*[A-Za-z][\w.-]*$`)

func readServer(file *table, c *Config) {
	t := file.section("server")
	c.Server = Server{
		Listen:         t.address("listen", defaultListen),
		AllowedOrigins: readOrigins(t),
		AllowedHosts:   readHosts(t),
		MaxSubscribers: t.integer("max_subscribers", 20_000, 1, 10_000_000),
		MaxBacklog:     t.size("max_backlog", 8<<20, 1<<10),
		WatchConfig:    t.boolean("watch_config", true),
		Anonymous:      t.boolean("anonymous", false),
	}
	c.Server.TLSCert, c.Server.TLSKey = readTLS(t)
}

func readAdmin(file *table, c *Config) {
	t := file.section("admin")
	c.Admin = Admin{Listen: t.address("listen", defaultAdminListen)}
	c.Admin.TLSCert, c.Admin.TLSKey = readTLS(t)
	if token := t.secret("token"); token != "" {
		c.Access.Admin = access.DigestOf(token)
	}
	if !isLoopback(c.Admin.Listen) && !t.has("token") {
		t.invalid(t.line("listen"), `other machines can reach this address; add token = "${TICKD_ADMIN_TOKEN}" under [admin]`)
	}
	if c.Admin.Listen == c.Server.Listen && !strings.HasSuffix(c.Admin.Listen, ":0") {
		line := t.line("listen")
		if server := file.node.latest("server"); !t.has("listen") && server != nil && server.latest("listen") != nil {
			line = server.latest("listen").line
		}
		t.invalid(line, "[server] and [admin] listen on the same address; give each a port of its own")
	}
}

// address returns a host and port to listen on.
func (t *table) address(key, fallback string) string {
	if n := t.node.latest(key); n != nil && isPort(n.text) {
		t.get(key)
		t.malformed(n.line, `%s is a port alone; write "127.0.0.1:%s"`, key, n.text)
		return fallback
	}
	s, ok := t.text(key)
	if !ok {
		return fallback
	}
	host, port, err := net.SplitHostPort(s.value)
	_, notIP := netip.ParseAddr(host)
	if err != nil || !isPort(port) || host != "" && notIP != nil && !hostName.MatchString(host) {
		found := s.String()
		if strings.Contains(s.written, "/") {
			found = "a URL" // which may hold a password
		}
		t.invalid(s.line, "%s is %s; write a host and a port up to 65535, as in %q", key, found, fallback)
		return fallback
	}
	return s.value
}

func isPort(s string) bool {
	_, err := strconv.ParseUint(s, 10, 16)
	return err == nil
}

// readOrigins returns origins as browsers send them: in lower case, and with no default port.
func readOrigins(t *table) []string {
	const key, example = "allowed_origins", "https://app.example.com"
	var origins []string
	for _, s := range t.texts(key, `["`+example+`"]`) {
		if s.value == "*" {
			origins = append(origins, s.value)
		} else if origin := t.site(key, s, example); origin != "" {
			defaultPort := ":80"
			if strings.HasPrefix(origin, "https:") {
				defaultPort = ":443"
			}
			origins = append(origins, strings.TrimSuffix(origin, defaultPort))
		}
	}
	return origins
}

func readHosts(t *table) []string {
	const key, example = "allowed_hosts", `["ticks.example.com"]`
	var hosts []string
	for _, s := range t.texts(key, example) {
		if _, notIP := netip.ParseAddr(s.value); notIP != nil && !hostName.MatchString(s.value) {
			t.invalid(s.line, "%s holds something other than a host's name; write each with no scheme, port or *, as in %s", key, example)
		}
		hosts = append(hosts, strings.ToLower(s.value))
	}
	return hosts
}
