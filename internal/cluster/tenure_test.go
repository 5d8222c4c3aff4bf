package cluster

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestTermLastsOnlyWhileNoOtherNodeCanHaveTheFeed(t *testing.T) {
	const step = 50 * time.Millisecond
	renew := func(t *tenure) {
		_, stored := t.renewal()
		stored()
	}
	promise := func(t *tenure) { t.noteStandby("b", t.age()) }
	for name, c := range map[string]struct {
		standby bool
		goesOn  func(*tenure)
		want    time.Duration
	}{
		"alone, with no renewal":                  {false, func(*tenure) {}, leaseHold},
		"cut off":                                 {true, func(*tenure) {}, shortHold},
		"the standby has died":                    {true, renew, time.Minute},
		"JetStream is electing":                   {true, promise, longestHold},
		"the standby is heard, but hears nothing": {true, func(t *tenure) { t.noteStandby("b", 0) }, shortHold},
		"another standby makes no promise": {true, func(t *tenure) {
			promise(t)
			t.noteStandby("c", 0)
		}, leaseHold},
		"a node of an older release is about": {true, func(t *tenure) {
			promise(t)
			t.noteUnannounced(true)
		}, leaseHold},
		"a renewal that leaves the standby out is not stored": {true, func(t *tenure) { t.renewal() }, shortHold},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				term := newTenure()
				if time.Sleep(step); c.standby {
					promise(term)
				}
				renew(term)
				start := time.Now()
				for term.left() > 0 && time.Since(start) < time.Minute {
					c.goesOn(term)
					time.Sleep(step)
				}
				if got := time.Since(start); got != c.want {
					t.Errorf("the term lasted %v, want %v", got, c.want)
				}
				if renew(term); c.want < time.Minute && term.left() > 0 {
					t.Error("a late renewal brought the term back")
				}
			})
		})
	}
}

func TestOwnerWaitsForAnHeirThatMayOnlyHaveStalled(t *testing.T) {
	for promises, want := range map[bool]time.Duration{true: standbySilence, false: 0} {
		synctest.Test(t, func(t *testing.T) {
			term := newTenure()
			if time.Sleep(standbyGone); promises {
				term.noteStandby("b", term.age())
			}
			began := time.Now()
			for term.mayHaveHeirs(time.Since(began)) {
				_, stored := term.renewal()
				stored()
				time.Sleep(renewEvery)
			}
			if got := time.Since(began); got != want {
				t.Errorf("with a promise %t: it waited %v, want %v", promises, got, want)
			}
		})
	}
}
