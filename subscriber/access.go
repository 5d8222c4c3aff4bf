package subscriber

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tickd/tickd/internal/access"
)

// SetPolicy puts other tokens in force. By the time it returns, each connection is closing or is
// held to what its token now allows.
func (s *Server) SetPolicy(policy *access.Policy) {
	s.mu.Lock()
	s.policy.Store(policy)
	sessions := slices.Collect(maps.Keys(s.connected))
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

func (s *Server) allowsOrigin(r *http.Request) bool {
	origin, settings := r.Header.Get("Origin"), s.settings.Load()
	if origin == "" {
		return true
	}
	// Where loopback is the only protection, a page must not pass for our own by DNS rebinding.
	if access.SameOrigin(r) && (settings.Anonymous || s.Policy().GuardsPublic() || !access.Rebindable(r)) {
		return true
	}
	return slices.ContainsFunc(settings.AllowedOrigins, func(allowed string) bool {
		return allowed == "*" || strings.EqualFold(strings.TrimSuffix(allowed, "/"), origin)
	})
}
