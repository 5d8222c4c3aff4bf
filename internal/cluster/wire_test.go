package cluster

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestEnvelopeKeepsItsFormat(t *testing.T) {
	e := envelope{Kind: journalKind, Term: "T", Rank: 2, Node: "a", Number: 3, Attempt: 4, Age: time.Second, Part: 5, More: true, Removed: true}
	want := `{"v":1,"kind":"journal","term":"T","rank":2,"node":"a","n":3,"attempt":4,"age":1000000000,"part":5,"more":true,"removed":true}` + "\nbody"
	if got := string(e.seal(nil, []byte("body"))); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestAssemblyNoticesAMissingPart(t *testing.T) {
	var a assembly
	for _, step := range []struct {
		envelope
		part, want string
		fails      bool
	}{
		{envelope{Number: 1, More: true}, "a", "", false},
		{envelope{Number: 1, Part: 1}, "b", "ab", false},
		{envelope{Number: 2, Part: 1}, "no start", "", true},
		{envelope{Number: 3, More: true}, "a", "", false},
		{envelope{Number: 3, Part: 2}, "no middle", "", true},
		{envelope{Number: 4, More: true}, "a", "", false},
		{envelope{Number: 5, Part: 1}, "another's end", "", true},
		{envelope{Number: 6}, "whole", "whole", false},
	} {
		body, whole, err := a.add(&step.envelope, []byte(step.part))
		if string(body) != step.want || whole != (step.want != "") || (err != nil) != step.fails {
			t.Errorf("%q gave %q, %v, %v; want %q and failure = %v", step.part, body, whole, err, step.want, step.fails)
		}
	}
}

func TestLatenessNeedsNoSharedClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var m mirror
		age := 40 * time.Hour
		hear := func(ours, theirs time.Duration) bool {
			time.Sleep(ours)
			age += theirs
			return m.isLate(&envelope{Age: age})
		}
		for range 100_000 { // a day, with clocks 100 parts in a million apart
			if hear(time.Second, time.Second-100*time.Microsecond) {
				t.Fatal("drift was taken for lateness")
			}
		}
		if !hear(3*time.Second, 500*time.Millisecond) {
			t.Error("a message 2.5 s on its way was not late")
		}
		if hear(0, 2*time.Second) {
			t.Error("it is still late after catching up")
		}
	})
}
