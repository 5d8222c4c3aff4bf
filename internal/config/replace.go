package config

import (
	"fmt"
	"slices"

	"github.com/tickd/tickd/internal/access"
)

// CanReplace says why a daemon may not move to c from the config that it started with. Listeners
// stay where they were bound, whatever addresses c names.
func (c *Config) CanReplace(started *Config) error {
	const stillBound = "[%s] listens beyond loopback until tickd restarts; until then keep %s"
	switch {
	case !isLoopback(started.Server.Listen) && !c.Server.Anonymous && !c.Access.GuardsPublic():
		return fmt.Errorf(stillBound, "server", "a [[token]], [jwt] or anonymous = true")
	case !isLoopback(started.Admin.Listen) && !c.Access.GuardsAdmin():
		return fmt.Errorf(stillBound, "admin", "its token")
	}
	return nil
}

// CheckWhole says why c may be a file that was caught half written: unlike the config in force, it
// has no feed, leaves a listener with no token, or lets a token see everything.
func (c *Config) CheckWhole(inForce *Config) error {
	var lacks []string
	if c.Declared == 0 && len(inForce.Feeds) > 0 {
		lacks = append(lacks, "no feed")
	}
	if inForce.Access.GuardsPublic() && !c.Access.GuardsPublic() {
		lacks = append(lacks, "no [[token]] or [jwt]")
	}
	if inForce.Access.GuardsAdmin() && !c.Access.GuardsAdmin() {
		lacks = append(lacks, "no [admin] token")
	}
	for _, token := range c.Access.Tokens {
		if token.Scope == nil && hadStreams(token, inForce.Access.Tokens) {
			lacks = append(lacks, fmt.Sprintf("no streams for the token %.60q", token.Name))
		}
	}
	if len(lacks) == 0 {
		return nil
	}
	return fmt.Errorf("the file has %s, and may be half written; if that is meant, send SIGHUP or POST /v1/reload", series(lacks, "and"))
}

// hadStreams looks for the token under its secret, or else under its name.
func hadStreams(token *access.Grant, earlier []*access.Grant) bool {
	if at := slices.IndexFunc(earlier, func(g *access.Grant) bool { return g.Secret == token.Secret }); at >= 0 {
		return earlier[at].Scope != nil
	}
	return slices.ContainsFunc(earlier, func(g *access.Grant) bool { return g.Name == token.Name && g.Scope != nil })
}
