package js_test

import (
	"testing"

	"github.com/tickd/tickd/internal/testkit/daemontest"
	"github.com/tickd/tickd/internal/testkit/nodetest"
)

const simulator = `
	[[feed]]
	name = "sim"
	venue = "sim"
	symbols = ["BTC-USD", "ETH-USD"]
	channels = ["trades", "book"]
	sim = {rate = 200}
`

const flaky = `
	[[feed]]
	name = "flaky"
	venue = "sim"
	symbols = ["BTC-USD"]
	sim = {rate = 200, drop_every = "1s", drop_for = "100ms"}
	backoff = {min = "50ms", max = "100ms"}
	breaker = {open_for = "200ms", probation = "1ms"}
`

const secret = "a secret for the JavaScript tests alone"

func TestModuleInNode(t *testing.T) {
	nodetest.Require(t)
	open := daemontest.Start(t, simulator+flaky)
	other := daemontest.Start(t, simulator)
	guarded := daemontest.Start(t, simulator+"[jwt]\nsecret = '"+secret+"'")
	nodetest.Run(t, "test/client.js",
		"PUBLIC="+open.Public, "OTHER="+other.Public, "GUARDED="+guarded.Public, "JWT_SECRET="+secret)
}
