package e2e

import (
	"bufio"
	"cmp"
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/tickd/tickd/internal/testkit"
	"github.com/tickd/tickd/internal/testkit/daemontest"
	"github.com/tickd/tickd/subscriber"
)

// inPythonClient returns a Python command in the example's folder. TICKD_PYTHON names another
// interpreter, to try another release of websockets.
func inPythonClient(t *testing.T, arguments ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), 2*daemontest.Patience)
	t.Cleanup(cancel)
	python := cmp.Or(os.Getenv("TICKD_PYTHON"), daemontest.Python(t))
	command := exec.CommandContext(ctx, python, append([]string{"-B", "-u", "-W", "error"}, arguments...)...)
	command.Dir = "../../clients/python"
	return command
}

// linesOf starts the command, and returns a function that checks how its next line starts.
func linesOf(t *testing.T, command *exec.Cmd, prefix string) func(want string) {
	command.Stderr = t.Output()
	output, err := command.StdoutPipe()
	must(t, err)
	must(t, command.Start())
	t.Cleanup(func() { _ = command.Wait() }) // the end of the test has killed it
	lines := bufio.NewScanner(output)
	return func(want string) {
		t.Helper()
		if lines.Scan(); !strings.HasPrefix(lines.Text(), prefix+want) {
			t.Fatalf("Python printed %q, want %q", lines.Text(), prefix+want)
		}
	}
}

func strategy(t *testing.T, address, token, stream string) *exec.Cmd {
	command := inPythonClient(t, "strategy.py", "--url", "ws://"+address+"/v1/stream", stream)
	command.Env = append(os.Environ(), "TICKD_TOKEN="+token)
	return command
}

const (
	strategyToken  = "a-token-for-the-python-example"
	strategyAccess = "[[token]]\nname = 'python'\nstreams = ['x:*:*']\nsecret = '" + strategyToken + "'\n"
)

// A relay stands between a client and a daemon, and can cut them apart.
type relay struct {
	*httptest.Server
	mu     sync.Mutex
	daemon string // empty while cut
	open   []net.Conn
}

func startRelay(t *testing.T, daemon string) *relay {
	r := &relay{daemon: daemon}
	r.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.mu.Lock()
		daemon := r.daemon
		r.mu.Unlock()
		if daemon == "" {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: daemon}).ServeHTTP(w, request)
	}))
	r.Config.ConnState = func(conn net.Conn, state http.ConnState) {
		r.mu.Lock()
		defer r.mu.Unlock()
		if state == http.StateHijacked {
			r.open = append(r.open, conn)
		}
	}
	r.Start()
	t.Cleanup(r.Close)
	return r
}

// switchTo drops the connections, and sends new ones to the daemon, if there is one.
func (r *relay) switchTo(daemon string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, conn := range r.open {
		_ = conn.Close() // the peer may have closed it
	}
	r.daemon, r.open = daemon, nil
}

func TestPythonStrategyQuotesOnlyWhileItsBookIsVouchedFor(t *testing.T) {
	t.Parallel()
	v := coinbase.start(t, coinbase.serves)
	config := coinbase.feed(v, 1, onlyBooks) + strategyAccess
	d := daemontest.Start(t, config)
	conn, network := subscribed(v), startRelay(t, d.Public)
	expect := linesOf(t, strategy(t, network.Listener.Addr().String(), strategyToken, "x:book:*"), "x:book:S0-USD ")
	book := func(bid, ask string) string {
		return `{"type":"snapshot","product_id":"S0-USD","bids":[["1","1"],["` + bid + `","1"]],"asks":[["` + ask + `","1"]]}`
	}
	setBid := func(price, size string) string {
		return `{"type":"l2update","product_id":"S0-USD","changes":[["buy","` + price + `","` + size + `"]]}`
	}

	conn.Send(book("99.999999999999999", "100.000000000000003"))
	expect("quote 99.900000000000000999 / 100.100000000000001001") // which no float holds

	conn.Drop()
	expect("pull quotes: stale")
	conn = subscribed(v)
	conn.Send(book("90", "110"))
	expect("quote 99.9 / 100.1")

	// The bid of 100 comes and goes while the strategy is away, so it must not be quoted on.
	network.switchTo("")
	expect("pull quotes: stale 'disconnected")
	watcher := d.Dial("streams=x:book:*&token=" + strategyToken)
	watcher.Until("live")
	conn.Send(setBid("100", "1"), setBid("94", "1"), setBid("100", "0"))
	watcher.Expect("update update update")
	network.switchTo(d.Public)
	expect("quote 101.898 / 102.102")

	must(t, d.Stop())
	network.switchTo("")
	expect("pull quotes: stale")
	network.switchTo(daemontest.Start(t, config).Public)
	subscribed(v).Send(book("40", "60"))
	expect("quote 49.95 / 50.05") // the old epoch's bid of 94 is gone
}

func TestPythonClientResumesWithoutActingOnHistory(t *testing.T) {
	const script = `
import asyncio, sys, tickd
async def main():
    async for stream, item in tickd.follow(sys.argv[1], ["x:trades:*"]):
        print(item.get("id") or item["state"], stream.actionable)
asyncio.run(main())`
	b := newBench(t)
	network := startRelay(t, b.daemon.Public)
	expect := linesOf(t, inPythonClient(t, "-c", script, "ws://"+network.Listener.Addr().String()+"/v1/stream"), "")
	expect("waiting False")
	b.conn.Send(trades(1, 2)...)
	for _, line := range []string{"1 False", "live True", "2 True"} {
		expect(line)
	}
	network.switchTo("")
	expect("stale False")
	b.conn.Send(trades(3, 4)...)
	b.Until("t4")
	network.switchTo(b.daemon.Public)
	for _, line := range []string{"3 False", "4 False", "live True"} {
		expect(line)
	}
}

func TestPythonStrategyGivesUpWhenRefused(t *testing.T) {
	t.Parallel()
	d := daemontest.Start(t, feedOn(binance(t), "x")+strategyAccess)
	for _, c := range []struct{ token, stream, want string }{
		{"wrong", "x:book:*", "refused: HTTP 401"},
		{strategyToken, "x:trades:BTC-USD", "did you mean x:trades:BTC-USDT"},
	} {
		if output, err := strategy(t, d.Public, c.token, c.stream).CombinedOutput(); err == nil || !strings.Contains(string(output), c.want) {
			t.Errorf("the strategy printed %q and ended with %v, want a failure with %q", output, err, c.want)
		}
	}
}

func TestPythonClientLeavesNothingActionableWhenItGivesUp(t *testing.T) {
	t.Parallel()
	const script = `
import asyncio, sys, tickd
async def main():
    try:
        async for stream, item in tickd.follow(sys.argv[1], ["sim:trades:BTC-USD", "sim:trades:ETH-USD"], "hunter2-py"):
            if stream.name.endswith("BTC-USD") and item.get("state") in ("live", "stale"):
                print(stream.state)
    except tickd.Refused:
        print("refused")
asyncio.run(main())`
	d := daemontest.Start(t, tokenTable("py", "*:*:*")+twoPairs)
	expect := linesOf(t, inPythonClient(t, "-c", script, "ws://"+d.Public+"/v1/stream"), "")
	expect("live")
	d.Save(tokenTable("py", "*:*:BTC-USD") + twoPairs) // losing the other stream is an error
	expect("stale")
	expect("refused")
}

func TestPythonClientAsksAgainForAStreamThatTheNextNodeDoesNotKnowYet(t *testing.T) {
	t.Parallel()
	const script = `
import asyncio, sys, tickd
async def main():
    async for stream, item in tickd.follow(sys.argv[1], ["sim:trades:BTC-USD", "sim:trades:ETH-USD"]):
        if stream.name.endswith("ETH-USD") and item.get("state", item["type"]) in ("live", "stale", "reset"):
            print(item.get("state", item["type"]))
asyncio.run(main())`
	first, second := daemontest.Start(t, twoPairs), daemontest.Start(t, strings.Replace(twoPairs, ", 'ETH-USD'", "", 1))
	network := startRelay(t, first.Public)
	expect := linesOf(t, inPythonClient(t, "-c", script, "ws://"+network.Listener.Addr().String()+"/v1/stream"), "")
	expect("live")
	network.switchTo(second.Public)
	expect("stale")
	testkit.Eventually(t, "the other stream is being served", func() bool {
		var list []subscriber.Info
		second.Call("GET /v1/subscribers", &list)
		return len(list) == 1 && list[0].Streams == 1
	})
	second.Save(twoPairs)
	expect("reset")
	expect("live")
}
