package chaos

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/tickd/tickd/market"
)

// TestFailoversAreTimed reports what a subscriber of an edge sees, with default settings.
func TestFailoversAreTimed(t *testing.T) {
	longOnly(t)
	const samples, settling = 5, 6 * time.Second // longer than a lease can outlast its renewal
	const election = 12 * time.Second
	f := newFleet(t, Feed{Name: "binance", Dialect: Binance})
	follower := blow{"kill -9 of another NATS server", func(f *fleet) (strike, mend func()) { return killingServer(f.leaseServer(false)) }}
	leader := blows[3]
	report := "least, median and most:\n"
	for _, b := range append(slices.Delete(slices.Clone(blows), 1, 2), follower) {
		var toStale, toLive []time.Duration
		for range samples {
			s := f.nodes[3].Subscribe("binance:book:BTC-USD")
			s.Until("live")
			strike, mend := b.aim(f)
			time.Sleep(time.Second + rand.N(time.Second)) // once the lease names the standby, and anywhere between two renewals
			terms := f.terms()
			var stale, live time.Duration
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
			must(t, <-done)
			_ = s.Socket.Close()
			if b.name == leader.name || b.name == follower.name {
				time.Sleep(election - min(election, time.Since(struck)))
				if f.terms() != terms {
					t.Errorf("%s moved the feed", b.name)
				}
			}
			if mend(); stale > 0 {
				toStale, toLive = append(toStale, stale), append(toLive, live)
			}
		}
		report += fmt.Sprintf("%-50s %d of %d noticed; stale after %s; live after %s\n", b.name, len(toStale), samples, spread(toStale), spread(toLive))
	}
	t.Log(report)
}

func (f *fleet) terms() uint64 { return f.nodes[0].firstFeed().Terms + f.nodes[1].firstFeed().Terms }
