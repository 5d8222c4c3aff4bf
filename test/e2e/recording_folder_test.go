package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tickd/tickd/internal/testkit"
	"github.com/tickd/tickd/internal/testkit/daemontest"
	"github.com/tickd/tickd/internal/testkit/venuetest"
)

func TestDeletedRecordingIsReportedAndTheNextReplaysOnItsOwn(t *testing.T) {
	t.Parallel()
	folder, v := filepath.Join(t.TempDir(), "captures"), binance(t)
	d := daemontest.Start(t, feedOn(v, "x", fmt.Sprintf("record = %q", folder), `channels = ["quotes"]`))
	conn, s := accept(v), d.Subscribe("x:*:*")
	recorded := func() bool {
		files, _ := filepath.Glob(filepath.Join(folder, "x", "*"))
		return len(files) > 0 && feedStatus(t, d, "x").Recording.Written > 0
	}
	conn.Send(venuetest.BinanceQuote("BTCUSDT", 1, "100", "1", "102", "1"))
	s.Until("live")
	testkit.Eventually(t, "a file has been written", recorded)

	must(t, os.RemoveAll(folder))
	testkit.Eventually(t, "a new file has been written", recorded)
	if got := feedStatus(t, d, "x").Recording.LastError; !strings.Contains(got, "was deleted") || !strings.Contains(d.Log(), got) {
		t.Errorf("last error = %q, want the deletion, and the same in the log", got)
	}
	conn.Send(venuetest.BinanceQuote("BTCUSDT", 2, "101", "1", "102", "1"))
	s.Expect("q101")
	must(t, d.Stop())

	decoded, _, warnings := decodeAll(t, folder)
	equal(t, "the new file", daemontest.Words(decoded)+warnings, "waiting q100 live q101 stale ended")
}
