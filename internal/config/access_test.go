package config

import "testing"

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
