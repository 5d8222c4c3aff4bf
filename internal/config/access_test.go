package config

import (
	"fmt"
	"strings"
	"testing"
)

// token is three lines long.
const token = "[[token]]\nname = 'a'\nsecret = 'hunter2'\n"

func TestReloadCannotUnguardAListenerThatIsStillBoundBeyondLoopback(t *testing.T) {
	const public, private = "[server]\nlisten = '0.0.0.0:1'\n", "[admin]\nlisten = 'ops.test:2'\ntoken = 'x'\n"
	for _, c := range []struct {
		started, next string
		allowed       bool
	}{
		{public + token, coins, false},
		{public + "anonymous = true", coins, false},
		{public + token, "[server]\nanonymous = true", true},
		{public + token, "[jwt]\nsecret = 's'", true},
		{private, token, false},
		{private, "[admin]\ntoken = 'y'", true},
		{token + "[admin]\ntoken = 'x'", coins, true},
	} {
		if err := mustParse(t, c.next).CanReplace(mustParse(t, c.started)); (err == nil) != c.allowed {
			t.Errorf("from %q to %q: got %v, want allowed = %v", c.started, c.next, err, c.allowed)
		}
	}
}

func TestSaveThatLetsMoreInByLeavingSomethingOutMayBeHalfWritten(t *testing.T) {
	const jwt, streams = "[jwt]\nsecret = 's'\n", "streams = ['a:*:*']\n"
	other := strings.NewReplacer("'a'", "'b'", "hunter2", "hunter3").Replace(token)
	for _, c := range []struct{ inForce, next, lacks string }{
		{coins, "[server]", "no feed"},
		{coins + token, coins, "no [[token]] or [jwt]"},
		{coins + jwt, coins, "no [[token]] or [jwt]"},
		{"[admin]\ntoken = 'x'", "[admin]", "no [admin] token"},
		{other + token + streams, other + token, `no streams for the token "a"`},
		{token + streams, strings.Replace(token, "hunter2", "rotated", 1), "no streams"},
		{token + streams, strings.Replace(token, "'a'", "'renamed'", 1), "no streams"},

		{token + streams, token + "streams = ['*:*:*']", ""},
		{token + streams + "max_connections = 1", token + streams, ""},
		{token + streams + other, other, ""},
		{token + jwt, token, ""},
		{token, jwt, ""},
		{token + streams, token + streams + other, ""},
	} {
		err := mustParse(t, c.next).CheckWhole(mustParse(t, c.inForce))
		if (err == nil) != (c.lacks == "") || !strings.Contains(fmt.Sprint(err), c.lacks) {
			t.Errorf("from %q to %q: got %v, want it to lack %q", c.inForce, c.next, err, c.lacks)
		}
	}
}
