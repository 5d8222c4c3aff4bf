package chaos

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/tickd/tickd/internal/testkit/venuetest"
)

// noise is a symbol that the clients do not subscribe to.
const noise = "NOISE-USDT"

func noiseQuote(n int) string {
	return fmt.Sprintf(`{"u":%d,"s":"NOISEUSDT","b":"100","B":"%[1]d","a":"101","A":"1"}`, n)
}

// floodedFeeds returns the tables of Binance feeds that are each sent so many quotes a second. Their
// history is small, since that is memory which a config asks for.
func floodedFeeds(t *testing.T, count, perSecond int) (tables string) {
	venue := venuetest.Start(t)
	venue.Drive(func(conn *venuetest.Conn) {
		start := sync.OnceFunc(func() { go conn.Flood(perSecond, noiseQuote) })
		conn.Listen(func(request string) {
			conn.Send(venuetest.BinanceAcks(request)...)
			start()
		}, func(ping string) { conn.Pong(ping) })
	})
	for i := range count {
		tables += fmt.Sprintf("[[feed]]\nname = 'flooded-%d'\nvenue = 'binance'\nurl = %q\nsymbols = [%q]\nchannels = ['quotes']\nhistory = '64KiB'\n%s",
			i, venue.URL(), noise, noBudget)
	}
	return tables
}

// setNeighbours replaces the feeds that no client reads.
func (s *storm) setNeighbours(tables string) {
	s.neighbours = tables
	s.reload(s.config(), http.StatusOK)
}

// worstFirst returns a Coinbase snapshot whose bids rise from 1 to levels.
func worstFirst(levels int) string {
	var text strings.Builder
	fmt.Fprintf(&text, `{"type":"snapshot","product_id":%q,"asks":[["%d","1"]],"bids":[["1","1"]`, noise, levels+1)
	for price := 2; price <= levels; price++ {
		text.WriteString(`,["` + strconv.Itoa(price) + `","1"]`)
	}
	return text.String() + "]}"
}

// takeInSnapshot adds a feed that is sent a book of so many bids, worst first, and returns once that
// book is served.
func (s *storm) takeInSnapshot(levels int) {
	snapshot, venue := worstFirst(levels), venuetest.Start(s.t)
	venue.Respond(func(request string) []string {
		if !strings.Contains(request, `"subscribe"`) {
			return nil
		}
		return []string{snapshot}
	})
	s.setNeighbours(fmt.Sprintf("[[feed]]\nname = 'deep'\nvenue = 'coinbase'\nurl = %q\nsymbols = [%q]\nchannels = ['book']\n%s", venue.URL(), noise, noBudget))
	reader := s.daemon.Dial("mode=latest&depth=1&streams=deep:book:" + noise)
	defer reader.Socket.Close()
	read := reader.Until("snapshot")
	if best := read[len(read)-1].Bids; len(best) != 1 || best[0].Price.String() != strconv.Itoa(levels) {
		s.t.Fatalf("the deep book's best bids = %v, want one at %d", best, levels)
	}
}
