package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tickd/tickd/internal/testkit/daemontest"
	"github.com/tickd/tickd/internal/testkit/nasdaqtest"
)

// TestITCHOverRealMulticast runs again inside a network namespace of its own, where the exchange is. tickd is in
// a second one, at the other end of a veth pair.
func TestITCHOverRealMulticast(t *testing.T) {
	const inside = "TICKD_TEST_PROGRAM"
	if os.Getenv(inside) != "" {
		playOverMulticast(t, os.Getenv(inside))
		return
	}
	t.Parallel()
	if out, err := exec.Command("unshare", "-Urn", "sh", "-c", "ip link add near type veth peer name far && unshare -n true").CombinedOutput(); err != nil {
		t.Skipf("network namespaces cannot be made here, which takes Linux, unshare and ip: %v: %s", err, out)
	}
	again := exec.Command("unshare", "-Urn", os.Args[0], "-test.run=^"+t.Name()+"$", "-test.v")
	again.Env = append(os.Environ(), inside+"="+program(t))
	if out, err := again.CombinedOutput(); err != nil || !strings.Contains(string(out), "--- PASS") {
		t.Errorf("inside the namespace: %v\n%s", err, out)
	}
}

func playOverMulticast(t *testing.T, program string) {
	const wrapper = `#!/bin/sh
exec unshare -n sh -ec '
nsenter -t $PPID -n ip link add venue type veth peer name market netns $$
nsenter -t $PPID -n sh -ec "ip address add 192.0.2.1/24 dev venue; ip link set venue up; ip route add 224.0.0.0/4 dev venue"
ip address add 192.0.2.2/24 dev market
ip link set market up
exec "$PROGRAM" "$@"' sh "$@"
`
	script := filepath.Join(t.TempDir(), "tickd")
	if err := os.WriteFile(script, []byte(wrapper), 0o700); err != nil {
		t.Fatal(err)
	}
	listeners := "[server]\nlisten = \"192.0.2.2:8080\"\nanonymous = true\n[admin]\nlisten = \"192.0.2.2:8081\"\ntoken = \"0123456789abcdef0123\"\n"
	d := daemontest.Exec(t, script, listeners+nasdaqtest.Feed("other", `url = "udp://233.252.0.9:26400"`, `interface = "market"`), "PROGRAM="+program)

	n := nasdaqtest.StartOn(t, "192.0.2.1", 8, "233.252.0.1:26400", "233.252.0.2:26400")
	d.Save(listeners + nasdaqtest.Feed("other", `url = "udp://233.252.0.9:26400"`, `interface = "market"`) +
		nasdaqtest.Feed("n", n.MoldURL(), n.RetransmitURL(), `interface = "market"`))
	w, other := n.Watch(t, d, "n"), n.Watch(t, d, "other")
	w.Await(notListedYet)
	n.SetFaults(lossy)
	playInBursts(n, 50)
	if wantEveryTrade(t, n, w); other.Seen("book") > 0 {
		t.Error("a feed got the packets of another group on its port")
	}
}
