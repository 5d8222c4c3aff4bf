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
	f := newFleet(t, Feed{Name: "binance", Dialect: Binance})
	follower := blow{"kill -9 of another NATS server", func(f *fleet) (strike, mend func()) { return killingServer(f.leaseServer(false)) }}
	report := "least, median and most:\n"
	for _, b := range append(slices.Delete(slices.Clone(blows), 1, 2), follower) {
		var toStale, toLive []time.Duration
		for range samples {
			s := f.nodes[3].Subscribe("binance:book:BTC-USD")
			s.Until("live")
			strike, mend := b.aim(f)
			time.Sleep(rand.N(time.Second)) // anywhere between two renewals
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
			if mend(); stale > 0 {
				toStale, toLive = append(toStale, stale), append(toLive, live)
			}
		}
		report += fmt.Sprintf("%-50s %d of %d noticed; stale after %s; live after %s\n", b.name, len(toStale), samples, spread(toStale), spread(toLive))
	}
	t.Log(report)
}
