package chaos

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/tickd/tickd/market"
)

// TestFailoversAreTimed reports what a subscriber of an edge sees, with default settings. It runs apart from
// the storms, whose load would be in its times.
func TestFailoversAreTimed(t *testing.T) {
	longOnly(t)
	const samples, election = 5, 12 * time.Second
	follower := blow{"kill -9 of another NATS server", func(f *fleet) (strike, mend func()) { return killingServer(f.leaseServer(false)) }}
	leader := blows[3]
	for _, b := range append(slices.Delete(slices.Clone(blows), 1, 2), follower) {
		t.Run(b.name, func(t *testing.T) {
			t.Parallel()
			f := newFleet(t, 3, twoAndTwo, Feed{Name: "binance", Dialect: Binance})
			var toStale, toLive []time.Duration
			for range samples {
				strike, mend := b.aim(f)
				time.Sleep(time.Second + rand.N(time.Second)) // once the lease names the standby, and anywhere between two renewals
				terms, struck := f.terms(), time.Now()
				stale, live := f.timeOutage(strike)
				if b.name == leader.name || b.name == follower.name {
					if time.Sleep(election - time.Since(struck)); f.terms() != terms {
						t.Error("the feed has moved")
					}
				}
				if mend(); stale > 0 {
					toStale, toLive = append(toStale, stale), append(toLive, live)
				}
			}
			t.Logf("%d of %d noticed; least, median and most: stale after %s; live after %s", len(toStale), samples, spread(toStale), spread(toLive))
		})
	}
}

// timeOutage returns when a book was first not live after the strike, or 0, and when it last came back.
func (f *fleet) timeOutage(strike func()) (stale, live time.Duration) {
	const settling = 6 * time.Second // longer than a lease can outlast its renewal
	s := f.nodes[3].Subscribe("binance:book:BTC-USD")
	defer s.Socket.Close()
	s.Until("live")
	struck, done := time.Now(), make(chan error, 1)
	go func() {
		for down := false; down || time.Since(struck) < settling; {
			m, err := s.Read()
			if err != nil {
				done <- err
				return
			}
			if m.State == market.Live {
				down, live = false, time.Since(struck)
			} else if m.Type == "status" {
				if down = true; stale == 0 {
					stale = time.Since(struck)
				}
			}
		}
		done <- nil
	}()
	strike()
	must(f.t, <-done)
	return stale, live
}

func (f *fleet) terms() uint64 { return f.nodes[0].firstFeed().Terms + f.nodes[1].firstFeed().Terms }
