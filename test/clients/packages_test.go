package clients

import (
	"bufio"
	"cmp"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/testkit"
	"github.com/tickd/tickd/internal/testkit/daemontest"
	"github.com/tickd/tickd/internal/testkit/nodetest"
	"github.com/tickd/tickd/internal/testkit/venuetest"
)

var project = flag.String("installed", "", "a `folder` from install.sh, whose packages are tested in place of the checkout")

func TestMain(m *testing.M) {
	testkit.Overlap(12)
	for _, sources := range []string{"python/tickd", "python/test", "js", "js/test"} { // so that an edit there voids a cached result
		if _, err := os.ReadDir("../../clients/" + sources); err != nil {
			log.Fatal(err)
		}
	}
	m.Run()
}

// python runs in the folder of the test scripts. TICKD_PYTHON names another interpreter, to try other releases
// of websockets and pandas.
func python(t *testing.T, arguments ...string) *exec.Cmd {
	interpreter, folder, path := filepath.Join(*project, "venv/bin/python"), *project, ""
	if *project == "" {
		interpreter, folder, path = cmp.Or(os.Getenv("TICKD_PYTHON"), daemontest.Python(t)), "../../clients/python/test", ".."
	}
	command := exec.CommandContext(t.Context(), interpreter, append([]string{"-B", "-u"}, arguments...)...)
	command.Dir, command.Env = folder, append(os.Environ(), "PYTHONPATH="+path)
	return command
}

func node(t *testing.T, script string) *exec.Cmd {
	if *project != "" {
		return exec.CommandContext(t.Context(), "node", filepath.Join(*project, strings.TrimSuffix(script, "js")+"mjs"))
	}
	nodetest.Require(t)
	return exec.CommandContext(t.Context(), "node", "../../clients/js/test/"+script)
}

const simulator = "[[feed]]\nname = 'sim'\nvenue = 'sim'\nsymbols = ['BTC-USD']\nsim.rate = 20\n"

func TestClientsFollowAStreamThroughARestartOfTheDaemon(t *testing.T) {
	t.Parallel()
	eachClient(t, func(t *testing.T, c *driver) {
		const spelled = "SIM:book:btc/usd"
		config := fmt.Sprintf("[server]\nlisten = %q\n%schannels = ['book']", daemontest.FreeAddress(t), simulator)
		d := daemontest.Start(t, config)
		c.start(options{URLs: []string{d.Public}, Streams: []string{spelled}})
		first := c.until("live+")

		c.proceed()
		go func(stop func() error) { _ = stop() }(d.Stop) // it waits for the client to read; its cleanup reports a failure
		c.until("stale/disconnected")
		must(t, d.Stop())
		daemontest.Start(t, config)
		c.until("reset")
		equal(t, "the book after the reset", c.look(spelled), view{})
		second := c.until("live+")
		if got := c.look(spelled); !got.Actionable || got.Bid.IsZero() || second.Epoch == first.Epoch {
			t.Errorf("got %v in the epoch %s, want a book to act on in another than %s", got, second.Epoch, first.Epoch)
		}
	})
}

func TestPythonPackage(t *testing.T) {
	t.Parallel()
	const token = "a-token-for-the-python-package"
	command := python(t, "-W", "error::ResourceWarning", "test_package.py")
	var capture []byte
	for second := range 20 {
		at := time.Date(2026, 1, 5, 14, 30, second, 0, time.UTC)
		capture = fmt.Appendf(capture, "{\"time\":%q,\"data\":%q}\n", at.Format(time.RFC3339), venuetest.BinanceTradeAt(at, "BTCUSDT", second+1, "100", "1"))
	}
	path := filepath.Join(t.TempDir(), "capture.jsonl")
	must(t, os.WriteFile(path, capture, 0o600))
	d := daemontest.Start(t, simulator+`channels = ["trades", "quotes", "book", "mark", "funding", "open_interest", "liquidations"]
		candles = ["1s"]
		[[feed]]
		name = "past"
		venue = "binance"
		symbols = ["BTC-USDT"]
		channels = ["trades"]
		candles = ["1s"]
		speed = "max"
		replay = '`+path+`'
		[[token]]
		name = "python"
		streams = ["*:*:*"]
		secret = "`+token+`"`)
	command.Env = append(command.Env, "TICKD="+d.Public, "TICKD_TOKEN="+token, "DEAD_URL="+daemontest.FreeAddress(t))
	output, err := command.CombinedOutput()
	if t.Logf("%s", output); err != nil || strings.Contains(string(output), "Traceback") {
		t.Errorf("python: %v", err)
	}
}

func TestPythonInTheReadmePrintsTrades(t *testing.T) {
	t.Parallel()
	readme, err := os.ReadFile("../../README.md")
	must(t, err)
	example := regexp.MustCompile("(?s)```python\n(.*?)```").FindSubmatch(readme)
	if example == nil {
		t.Fatal("the README has no Python")
	}
	d := daemontest.Start(t, simulator)
	fromPython, output := pipe(t)
	launching(func(t *testing.T) *exec.Cmd {
		return python(t, "-c", strings.ReplaceAll(string(example[1]), "127.0.0.1:8080", d.Public))
	})(t, nil, output)
	must(t, fromPython.SetReadDeadline(time.Now().Add(testkit.Patience)))
	if line, err := bufio.NewReader(fromPython).ReadString('\n'); !regexp.MustCompile(`^sim:trades:BTC-USD [\d.]+ [\d.]+\n$`).MatchString(line) {
		t.Errorf("it printed %q, %v; want a trade", line, err)
	}
}
