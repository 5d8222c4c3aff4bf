package subscriber

import "testing"

func TestPromptLaneGoesFirstButLeavesOneTurnInFour(t *testing.T) {
	f := newFlusher()
	for _, in := range []lane{unhurried, unhurried, unhurried, prompt, prompt, prompt, prompt, prompt, prompt, prompt} {
		c := new(session)
		f.schedule(c, in)
		f.schedule(c, prompt) // it is waiting already
	}
	got := ""
	for c, _ := f.next(); c != nil; c, _ = f.next() {
		got += []string{prompt: "P", unhurried: "u"}[c.place.lane]
	}
	if want := "PPPuPPPuPu"; got != want {
		t.Errorf("turns = %s, want %s", got, want)
	}
}
