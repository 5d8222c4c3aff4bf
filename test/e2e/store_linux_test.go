package e2e

import (
	"testing"

	"golang.org/x/sys/unix"

	"github.com/tickd/tickd/internal/testkit/daemontest"
)

// limitFiles makes the daemon's writes to files fail past that size, as on a full disk.
func limitFiles(t *testing.T, d *daemontest.Daemon, size uint64) {
	var limit unix.Rlimit
	must(t, unix.Prlimit(d.Process.Pid, unix.RLIMIT_FSIZE, nil, &limit))
	limit.Cur = min(size, limit.Max)
	must(t, unix.Prlimit(d.Process.Pid, unix.RLIMIT_FSIZE, &limit, nil))
}

func TestFullDiskDelaysNoDataAndIsAProblemUntilThereIsRoom(t *testing.T) {
	t.Parallel()
	v := binance(t)
	d := daemontest.Exec(t, program(t), storeIn(t.TempDir())+feedOn(v, "x"))
	s, conn := d.Subscribe(storedTrades), accept(v)
	conn.Send(trades(1)...)
	s.Expect("waiting t1 live")
	equal(t, "history", daemontest.Words(wholeHistory(t, d, storedTrades)), "t1")

	limitFiles(t, d, 0)
	says(t, d.AwaitProblems("store_failing")[0], "store", "file too large")
	conn.Send(trades(2, 3)...)
	s.Expect("t2 t3")
	equal(t, "history while the disk is full", daemontest.Words(wholeHistory(t, d, storedTrades)), "t1 gap(0)")
	equal(t, "/readyz", d.Call("GET /readyz", nil), 200)

	limitFiles(t, d, unix.RLIM_INFINITY)
	d.AwaitProblems("")
	equal(t, "history afterwards", daemontest.Words(wholeHistory(t, d, storedTrades)), "t1 t2 t3")

	d.Call("POST /v1/tree/stop?path=store", nil)
	says(t, d.AwaitProblems("store_failing")[0], "store", "tickd ctl start store")
	conn.Send(trades(4)...)
	s.Expect("t4")
	d.Call("POST /v1/tree/start?path=store", nil)
	d.AwaitProblems("")
	equal(t, "history after a restart of the store", daemontest.Words(wholeHistory(t, d, storedTrades)), "t1 t2 t3 t4")
}
