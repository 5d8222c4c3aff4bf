package chaos

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/testkit"
)

func TestStoreHasEachTradeOnceOrAGapThroughStormsAndKills(t *testing.T) {
	t.Parallel()
	store := fmt.Sprintf("[store]\npath = %q\nstreams = ['*:trades:*', '*:liquidations:*']\n", t.TempDir())
	run := process(subject().program(t))
	s := newStorm(t, run, feeds...)
	s.neighbours = store
	restart := func() {
		must(t, s.daemon.Process.Kill())
		_ = s.daemon.Stop() // it was killed
		s.daemon = run(t, s.config())
	}
	restart()
	kills := 0
	for end := time.Now().Add(*longRun / 6); kills < 2 || time.Now().Before(end); kills++ {
		must(t, s.round())
		must(t, s.Wait(time.Duration(s.luck.Int64N(int64(time.Second)))))
		restart()
	}

	seen := map[string]int{}
	for _, venue := range s.venues {
		for _, channel := range venue.channels() {
			for _, symbol := range standing {
				if v := (&view{venue: venue, listing: venue.listings[symbol], channel: channel, mode: All}); channel.isLog() {
					s.checkHistory(v, seen)
				}
			}
		}
	}
	t.Logf("seed %d: %d kills and %d other faults; checked:\n%s", s.seed, kills, total(s.Faults()), table(seen))
	if seen["trade"] < 100 || seen["gap"] < len(s.venues) {
		t.Errorf("seed %d: history has %v, want at least 100 trades and a gap a feed", s.seed, seen)
	}
}

// checkHistory holds a log's history to the rules of the live stream, across its epochs.
func (s *storm) checkHistory(v *view, seen map[string]int) {
	for link := "/v1/history?from=2000-01-01&limit=97&stream=" + v.name(); link != ""; {
		var page []object
		page, link = s.fetchPage(link)
		for _, o := range page {
			take := v.takeTrade
			if o.Type == "gap" {
				take = v.takeGap
			}
			o.Snapshot = true // which exempts it from the check of its age
			if err := take(&o); err != nil {
				s.t.Fatalf("seed %d: the history of %s: %v", s.seed, v.name(), err)
			}
			seen[o.Type]++
		}
	}
}

func (s *storm) fetchPage(link string) (page []object, next string) {
	testkit.Eventually(s.t, "the store answers "+link, func() bool {
		reply, err := http.Get("http://" + s.daemon.Public + link)
		must(s.t, err)
		defer reply.Body.Close()
		next, _, _ = strings.Cut(strings.TrimPrefix(reply.Header.Get("Link"), "<"), ">")
		return reply.StatusCode == http.StatusOK && json.NewDecoder(reply.Body).Decode(&page) == nil
	})
	return page, next
}
