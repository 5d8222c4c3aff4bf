package e2e

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/testkit/daemontest"
	"github.com/tickd/tickd/internal/testkit/venuetest"
	"github.com/tickd/tickd/market"
)

func TestRecordedTrafficReachesAnotherProjectsClientExactly(t *testing.T) {
	t.Parallel()
	path := venuetest.Recordings(t)[0].Path
	python := daemontest.Python(t)
	v := binance(t)
	d := daemontest.Exec(t, program(t), feedOn(v, "binance", `channels = ["trades", "quotes"]`))
	conn := accept(v)

	client := exec.CommandContext(t.Context(), python, "testdata/subscribe.py", "ws://"+d.Public+"/v1/stream?streams=binance:*:*")
	client.Stderr = os.Stderr
	output, err := client.StdoutPipe()
	must(t, err)
	must(t, client.Start())
	objects, held := json.NewDecoder(output), newHoldings()
	readUntil := func(done func() bool) {
		for !done() {
			var m market.Message
			must(t, objects.Decode(&m))
			held.take(m)
		}
	}
	readUntil(func() bool { return len(held.symbols) > 0 })

	got, sent := held.of("BTC-USDT"), 0
	for _, f := range framesOf(t, path) {
		if f.Kind != frame.Data {
			continue
		}
		conn.Send(string(f.Data))
		if !bytes.Contains(f.Data, []byte("@depth")) {
			sent++
		}
		readUntil(func() bool { return sent-got.trades-got.quotes < 5000 }) // the client's pace
	}
	readUntil(func() bool { return got.trades+got.quotes == sent })
	troubles := held.troubles

	go func() { _ = d.Stop() }() // which ends the client, after anything more that tickd has for it
	readUntil(func() bool { return !objects.More() })
	must(t, client.Wait())

	want, differences := outcomesOf(t, path)["BTCUSDT"], comparison(troubles)
	differences.trades(got, want)
	differences.quotes(got, want, 0)
	if len(differences) > 0 {
		t.Error(strings.Join(differences, "\n"))
	}
}
