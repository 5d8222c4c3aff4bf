package chaos

import (
	"cmp"
	"sync"
	"time"
)

// tooLate is a delay that the checker cannot excuse.
const tooLate = maxLag + ageSlack + time.Second

// A delay is a fault that makes data late and leaves it right. It is over when apply returns.
type delay struct {
	name  string
	apply func(*storm)
	// hangs means that it needs a build with hangs, and harmless that no stream need become stale.
	hangs, harmless bool
}

func delays() []delay {
	all := []delay{
		{name: "process paused", apply: func(s *storm) {
			defer s.daemon.Pause()()
			s.pass(tooLate)
		}},
		{name: "venues at half speed", apply: func(s *storm) {
			for _, v := range s.venues {
				v.locked(func() { v.slowSince = time.Now() })
			}
			s.pass(sized(2*tooLate, 4*tooLate)) // beside the storms, the clients count less of the time as age
			for _, v := range s.venues {
				v.locked(v.heal)
			}
		}},
		{name: "flooded neighbour", harmless: true, apply: func(s *storm) {
			s.setNeighbours(floodedFeeds(s.t, 1, sized(5_000, 200_000)))
			s.pass(tooLate)
		}},
		{name: "CPU starved", harmless: true, apply: func(s *storm) {
			s.setNeighbours(floodedFeeds(s.t, sized(2, 50), 10_000))
			defer s.daemon.Starve()()
			s.pass(sized(tooLate, 3*tooLate))
		}},
		{name: "neighbour's huge snapshot", harmless: true, apply: func(s *storm) { s.takeInSnapshot(sized(100_000, 900_000)) }},
	}
	for _, point := range hangPoints {
		all = append(all,
			delay{name: point.stage + " hung", hangs: true, apply: func(s *storm) { s.hangAndWake(point.stage) }},
			delay{name: point.stage + " hung and crashed", hangs: true, apply: func(s *storm) { s.hangAndCrash(point.stage) }},
		)
	}
	return all
}

func sized[T any](short, long T) T {
	if *longRun == 0 {
		return short
	}
	return long
}

// pass lets the span go by, with the faults of venues and clients if the storm has a pace for them.
func (s *storm) pass(span time.Duration) {
	for end := time.Now().Add(span); time.Now().Before(end) && s.Wait(cmp.Or(s.pace, faultEvery)) == nil; {
		if s.pace > 0 {
			s.Disturb()
		}
	}
}

// flooding lets one test at a time have a flood of full size, which takes a core.
var flooding sync.Mutex

// suffer runs one round with the delay in it, and returns the first breach.
func (s *storm) suffer(d delay) error {
	if d.harmless && *longRun > 0 {
		flooding.Lock()
		defer flooding.Unlock()
	}
	d.apply(s)
	s.Count(d.name)
	s.pass(time.Second)
	if err := s.StandStill(); err != nil {
		return err
	}
	s.setNeighbours("")
	return s.Recover()
}
