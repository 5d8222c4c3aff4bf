package subscriber

import (
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/gorilla/websocket"

	"github.com/tickd/tickd/internal/access"
	"github.com/tickd/tickd/internal/config"
)

// SetPolicy puts other tokens in force. By the time it returns, each connection is closing or is
// held to what its token now allows.
func (s *Server) SetPolicy(policy *access.Policy) {
	s.mu.Lock()
	s.policy.Store(policy)
	sessions := slices.Collect(maps.Values(s.connected))
	s.mu.Unlock()
	for _, c := range sessions {
		c.renew()
	}
}

// Policy returns the tokens in force.
func (s *Server) Policy() *access.Policy { return s.policy.Load() }

// renew holds the session to the policy in force.
func (c *session) renew() {
	c.requesting.Lock()
	defer c.requesting.Unlock()
	old := c.grant.Load()
	grant := c.server.Policy().Renew(old)
	if grant == nil {
		c.end(&tokenRevoked)
		return
	}
	if c.grant.Store(grant); !grant.SeesAs(old) {
		c.outbox.Restrict(grant)
	}
}

// closeOnExpiry returns a function that calls it off.
func (c *session) closeOnExpiry(at time.Time) func() bool {
	return time.AfterFunc(time.Until(at), func() { c.endAside(&tokenExpired) }).Stop
}

// An authenticator is a Policy's way of checking the requests of one listener.
type authenticator func(*access.Policy, *http.Request) (*access.Grant, error)

// A route serves a request whose token has been checked.
type route func(http.ResponseWriter, *http.Request, *access.Grant)

func (s *Server) authenticated(authenticate authenticator, serve route) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		grant, err := authenticate(s.Policy(), r)
		if err != nil {
			w.Header().Set("WWW-Authenticate", `Bearer realm="tickd"`)
			http.Error(w, err.Error(), http.StatusUnauthorized)
			return
		}
		serve(w, r, grant)
	}
}

// checkSite keeps out the pages of other sites.
func (s *Server) checkSite(r *http.Request) error {
	origin, settings := r.Header.Get("Origin"), s.settings.Load()
	isListed := func(allowed string) bool {
		return allowed == "*" || strings.EqualFold(strings.TrimSuffix(allowed, "/"), origin)
	}
	switch {
	case origin != "" && slices.ContainsFunc(settings.AllowedOrigins, isListed):
		return nil
	case origin != "" && !access.SameOrigin(r):
		return errors.New("this origin is not in [server] allowed_origins")
	case origin == "" && websocket.IsWebSocketUpgrade(r):
		return nil // no page: a browser names the Origin of every WebSocket, and lets no fetch ask for an upgrade
	case settings.Anonymous || s.Policy().GuardsPublic() || !access.Rebindable(r) || namesHost(settings, access.HostName(r)):
		return nil
	}
	// Loopback is the only protection, and this may be a page that has rebound its name to it.
	return errors.New("with no token, this listener answers only as localhost or an IP address; add the name to [server] allowed_hosts")
}

// namesHost reports whether the settings vouch for a host, by itself or as a site whose pages may read anyway.
func namesHost(settings *config.Server, host string) bool {
	return slices.Contains(settings.AllowedHosts, host) || slices.ContainsFunc(settings.AllowedOrigins, func(allowed string) bool {
		origin, err := url.Parse(allowed)
		return allowed == "*" || err == nil && origin.Hostname() == host
	})
}
