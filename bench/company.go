//go:build linux

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/tickd/tickd/market"
)

// A company is other work that tickd is given while a load is measured. Its clients have an epoll
// of their own, and are read a few at a time, so that they do not hold up the load's clock.
type company struct {
	// configure amends tickd's config.
	configure func(c *clients, config string) (string, error)
	// arrive connects the clients, and returns what to do at each turn of the measured time.
	arrive func(c *clients) (turn func(elapsed time.Duration) error, err error)
	// expected is the least that its clients must receive in the measured time, in bytes.
	expected int
}

type clients struct {
	*load
	own      poller
	public   string
	received int
	cleanUp  func() error
}

func (c *clients) dial(n int, query func() string) (dialled []*socket, err error) {
	for range n {
		s, err := dialWebSocket(c.public, "/v1/stream"+query(), nil)
		if err != nil {
			return nil, err
		}
		s.deliver = func(data []byte) { c.received += len(data) }
		if err := errors.Join(c.own.watch(s), c.poll()); err != nil {
			return nil, err
		}
		dialled = append(dialled, s)
	}
	return dialled, nil
}

func noQuery() string { return "" }

// browsers are 5,000 clients in mode latest, with 10 books each out of 100 that change 10 times a second.
var browsers = &company{
	expected: 100 << 20,
	configure: func(c *clients, config string) (string, error) {
		rest, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return "", err
		}
		c.cleanUp = rest.Close
		go http.Serve(rest, http.HandlerFunc(serveDepth)) //nolint:errcheck // it ends when rest is closed
		config = config[:strings.Index(config, "rest_url")]
		return config + fmt.Sprintf("rest_url = \"http://%s\"\nsymbols = %s\nchannels = [\"trades\", \"book\"]\n", rest.Addr(), jsonOf(symbolNames(100))), nil
	},
	arrive: func(c *clients) (func(time.Duration) error, error) {
		random := rand.New(rand.NewPCG(3, 4))
		_, err := c.dial(5000, func() string {
			query := "?mode=latest&streams="
			for _, i := range random.Perm(100)[:10] {
				query += fmt.Sprintf("bench:book:S%03d-USDT,", i)
			}
			return query
		})
		sent := 0
		return func(elapsed time.Duration) error {
			for ; sent < int(elapsed/time.Millisecond); sent++ {
				id := 2 + sent/100
				c.sources[0].queue(opText, fmt.Appendf(nil,
					`{"stream":"s%03dusdt@depth@100ms","data":{"e":"depthUpdate","E":%d,"s":"S%03[1]dUSDT","U":%[3]d,"u":%[3]d,"b":[["%d.25","%[3]d.5"]],"a":[["%[5]d.25","%[3]d.5"]]}}`,
					sent%100, time.Now().UnixMilli(), id, 96999-id%20, 97001+id%20))
			}
			return nil
		}, err
	},
}

func serveDepth(w http.ResponseWriter, _ *http.Request) {
	var bids, asks [][2]string
	for i := range 500 {
		bids = append(bids, [2]string{fmt.Sprint(96999-i, ".25"), "1.2345"})
		asks = append(asks, [2]string{fmt.Sprint(97001+i, ".25"), "1.2345"})
	}
	_, _ = w.Write(jsonOf(map[string]any{"lastUpdateId": 1, "bids": bids, "asks": asks}))
}

// resumers are 5,000 clients that, all at once, each resume 5 streams that are 200 trades ahead. The
// streams then stay silent, since 5,000 in mode all is what the crowd load measures.
var resumers = &company{
	expected: 5000 * 5 * 200 * 180,
	configure: func(_ *clients, config string) (string, error) {
		return config[:strings.Index(config, "symbols")] + fmt.Sprintf("symbols = %s\nchannels = [\"trades\"]\n", jsonOf(symbolNames(40))), nil
	},
	arrive: func(c *clients) (func(time.Duration) error, error) {
		for i := range 20 * 200 {
			c.srv.publish(c.sources[0], []trade{{symbolNames(40)[20+i%20], 1, 1 + i/20, time.Now().UnixMilli()}})
		}
		var statuses []market.Message
		reply, err := http.Get("http://" + c.public + "/v1/streams")
		if err != nil {
			return nil, err
		}
		defer reply.Body.Close()
		if err := json.NewDecoder(reply.Body).Decode(&statuses); err != nil {
			return nil, err
		}
		waiting, err := c.dial(5000, noQuery)
		for i, s := range waiting {
			request := struct {
				Op      string         `json:"op"`
				Streams []string       `json:"streams"`
				Resume  map[string]any `json:"resume"`
			}{Op: "subscribe", Resume: map[string]any{}}
			for j := range 5 {
				at := statuses[20+(i+4*j)%20]
				request.Streams = append(request.Streams, at.Stream)
				request.Resume[at.Stream] = map[string]any{"epoch": at.Epoch, "seq": 0}
			}
			s.queue(opText, jsonOf(request))
		}
		return func(elapsed time.Duration) (err error) {
			for n := 0; elapsed > 1500*time.Millisecond && n < 200 && len(waiting) > 0 && err == nil; n++ {
				err, waiting = waiting[0].flush(), waiting[1:]
			}
			return err
		}, err
	},
}

// glutton is one client that, twice a second, subscribes to 10,000 streams by name or drops them.
var glutton = &company{
	expected: 2 << 20,
	configure: func(_ *clients, config string) (string, error) {
		return config + fmt.Sprintf("[[feed]]\nname = \"many\"\nvenue = \"sim\"\nchannels = [\"trades\"]\nsim.rate = 0.001\nsymbols = %s\n", jsonOf(manyNames(""))), nil
	},
	arrive: func(c *clients) (func(time.Duration) error, error) {
		dialled, err := c.dial(1, noQuery)
		var requests [2][]byte
		for i, op := range []string{"subscribe", "unsubscribe"} {
			requests[i] = jsonOf(map[string]any{"op": op, "streams": manyNames("many:trades:")})
		}
		sent := 0
		return func(elapsed time.Duration) error {
			if sent < int(elapsed/(500*time.Millisecond)) {
				dialled[0].queue(opText, requests[sent%2])
				sent++
			}
			return dialled[0].flush()
		}, err
	},
}

func manyNames(prefix string) (names []string) {
	for i := range 10_000 {
		names = append(names, fmt.Sprintf("%sM%04d-USD", prefix, i))
	}
	return names
}
