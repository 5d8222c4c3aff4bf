package chaos

import (
	"testing"
	"time"
)

// The checks of age find a dead subscription that stays live, and Recover one that is never renewed.
func TestDeadSubscriptionsAreFoundAndRenewed(t *testing.T) {
	t.Parallel()
	const maxLag = 4 * time.Second // a contradiction must stand for 2 s
	var feeds []Feed
	for _, d := range []*Dialect{Binance, Kraken, Bybit} {
		feeds = append(feeds,
			Feed{Name: d.name, Dialect: d, MaxLag: maxLag, Settings: quickRedial},
			Feed{Name: d.name + "-lines", Dialect: d, MaxLag: maxLag, Settings: quickRedial + "lines = 2"})
	}
	s := newStorm(t, process(built(t, subject().plain)), feeds...)
	must(t, s.addClients(All, Latest))
	for _, v := range s.venues {
		v.locked(func() {
			for _, l := range v.lines {
				delete(l.topics, topic{books, standing[0]})
				delete(l.topics, topic{quotes, standing[1]})
			}
		})
	}
	must(t, s.Recover())
	if s.Seen()[staleStatuses] == 0 {
		t.Errorf("seed %d: no stream became stale, so the fault did not bite", s.seed)
	}
}
