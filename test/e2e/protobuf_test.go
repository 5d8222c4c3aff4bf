package e2e

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os/exec"
	"reflect"
	"testing"
	"time"

	"github.com/tickd/tickd/client"
	"github.com/tickd/tickd/internal/testkit/daemontest"
	"github.com/tickd/tickd/internal/testkit/natstest"
	"github.com/tickd/tickd/market"
)

const simulatedPerpetual = `
[[feed]]
name = "sim"
venue = "sim"
symbols = ["BTC-USD"]
channels = ["trades", "quotes", "book", "mark"]
candles = ["1s"]
`

// A follower is the Go client on every stream of a daemon.
type follower struct {
	*client.Client
	t *testing.T
}

func followAll(t *testing.T, d *daemontest.Daemon, options client.Options) follower {
	options.URLs, options.Streams = []string{d.Public}, []string{"sim:*:*"}
	ticks, err := client.New(options)
	must(t, err)
	t.Cleanup(func() { _ = ticks.Close() })
	return follower{ticks, t}
}

func (f follower) next() (m market.Message, object map[string]any) {
	ctx, cancel := context.WithTimeout(f.t.Context(), daemontest.Patience)
	defer cancel()
	m, err := f.Next(ctx)
	must(f.t, err)
	must(f.t, json.Unmarshal(f.Raw(), &object))
	return m, object
}

func TestProtobufHasTheObjectsOfJSONOnAnOwnerAndOnAnEdge(t *testing.T) {
	t.Parallel()
	cluster := fmt.Sprintf("[cluster]\nnats = 'nats://%s'\n", natstest.Start(t, 1, "")[0].Address)
	owner := daemontest.Start(t, cluster+simulatedPerpetual)
	edge := daemontest.Start(t, cluster)
	text, sent := followAll(t, owner, client.Options{}), map[string]map[string]any{}
	reached := map[string]uint64{}
	for live := 0; live < 5; {
		if m, _ := text.next(); m.State == market.Live && reached[m.Stream] == 0 {
			reached[m.Stream], live = m.Seq, live+1
		} else if reached[m.Stream] != 0 {
			reached[m.Stream] = m.Seq
		}
	}
	first := maps.Clone(reached)

	for _, d := range []*daemontest.Daemon{owner, edge} {
		binary := followAll(t, d, client.Options{Protobuf: true})
		for compared := map[string]bool{}; len(compared) < 5; {
			m, got := binary.next()
			if m.Seq <= first[m.Stream] || m.Type == "status" || m.Snapshot {
				continue
			}
			for reached[m.Stream] < m.Seq {
				if m, object := text.next(); m.Type != "status" {
					reached[m.Stream], sent[fmt.Sprint(m.Stream, m.Seq)] = m.Seq, object
				}
			}
			if want := sent[fmt.Sprint(m.Stream, m.Seq)]; !reflect.DeepEqual(got, want) {
				t.Fatalf("got  %v\nwant %v", got, want)
			}
			compared[m.Type] = true
		}
	}

	latest := followAll(t, edge, client.Options{Protobuf: true, Mode: client.Latest, Depth: 2, Interval: time.Millisecond})
	for books := 0; books < 3; {
		if m, _ := latest.next(); m.Type == "book" {
			equal(t, "the levels of a book in mode latest", len(m.Bids)+len(m.Asks), 4)
			books++
		}
	}
}

func TestTailReadsProtobuf(t *testing.T) {
	t.Parallel()
	d := daemontest.Start(t, simulatedPerpetual)
	tail := exec.CommandContext(t.Context(), program(t), "tail", "--protobuf", "--url", d.Public, "sim:trades:BTC-USD")
	out, err := tail.StdoutPipe()
	must(t, err)
	must(t, tail.Start())
	t.Cleanup(func() { _ = tail.Wait() })
	var m market.Message
	for lines := bufio.NewScanner(out); m.Type != "trade" && lines.Scan(); {
		must(t, json.Unmarshal(lines.Bytes(), &m))
	}
	equal(t, "the trade's stream", m.Stream, "sim:trades:BTC-USD")
	var subscribers []struct{ Encoding string }
	d.Call("GET /v1/subscribers", &subscribers)
	equal(t, "the subscribers", fmt.Sprint(subscribers), "[{protobuf}]")
}
