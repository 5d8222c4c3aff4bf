package chaos

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/testkit"
	"github.com/tickd/tickd/internal/testkit/daemontest"
	"github.com/tickd/tickd/internal/testkit/natstest"
	"github.com/tickd/tickd/internal/testkit/venuetest"
	"github.com/tickd/tickd/market"
)

func TestEdgeJoinsAFeedOfLargeBooksInLittleMemory(t *testing.T) {
	longOnly(t)
	const books, levels, mostBytesPerLevel = 100, 50_000, 150
	snapshot, venue, product := worstFirst(levels), venuetest.Start(t), regexp.MustCompile(`S\d+-USD`)
	venue.Respond(func(request string) (frames []string) {
		for _, symbol := range product.FindAllString(request, -1) {
			frames = append(frames, strings.Replace(snapshot, noise, symbol, 1))
		}
		return frames
	})
	var symbols []string
	for i := range books {
		symbols = append(symbols, fmt.Sprintf("'S%d-USD'", i))
	}
	join := func(config string) *daemontest.Daemon {
		d := daemontest.Exec(t, subject().program(t), config)
		live := func() bool {
			var statuses []market.Message
			reply, err := http.Get("http://" + d.Public + "/v1/streams")
			must(t, err)
			defer reply.Body.Close()
			must(t, json.NewDecoder(reply.Body).Decode(&statuses))
			return len(statuses) == books && !slices.ContainsFunc(statuses, func(m market.Message) bool { return !m.State.Actionable() })
		}
		if !testkit.Within(time.Minute, live) {
			peakMemory(t, d)
			t.Fatal("not every book is live")
		}
		return d
	}
	table := fmt.Sprintf("[cluster]\nnats = 'nats://%s'\ndrain = '0s'\n", natstest.Start(t, 1, "")[0].Address)
	join(table + fmt.Sprintf("[[feed]]\nname = 'deep'\nvenue = 'coinbase'\nurl = %q\nsymbols = [%s]\nchannels = ['book']\ntimeout = '5m'\nmax_lag = '5m'\n%s",
		venue.URL(), strings.Join(symbols, ","), noBudget))
	if got, most := peakMemory(t, join(table)), books*levels*mostBytesPerLevel; got > most {
		t.Errorf("the edge's peak memory is %d MiB, want at most %d", got>>20, most>>20)
	}
}
