package store

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tickd/tickd/internal/history"
	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/internal/testkit"
	"github.com/tickd/tickd/market"
)

// testdata/format1 is the store of a simulated feed after two runs, of which kill -9 ended the second.
// format1.jsonl is what the release that wrote it then served. Neither may ever change.
func TestStoreOfFormat1IsReadWhole(t *testing.T) {
	folder := t.TempDir()
	must(t, os.CopyFS(folder, os.DirFS("testdata/format1")))
	archive := serve(t, open(t, folder, vfs.Default))

	var got []byte
	for name := range strings.FieldsSeq("trades candles-1s candles-1d funding") {
		id := market.Stream{Feed: "sim", Channel: market.Channel(name), Symbol: "BTC-USD"}
		testkit.Eventually(t, "the store is open", func() bool {
			page, err := archive.Read(t.Context(), &record.Feed{Simulated: true}, id, history.Query{Limit: 1000})
			if err == nil {
				got = append(append(got, bytes.Join(page.Objects, []byte("\n"))...), '\n')
			}
			return err == nil
		})
	}
	want, err := os.ReadFile("testdata/format1.jsonl")
	if must(t, err); !bytes.Equal(got, want) {
		t.Errorf("history =\n%s\nwant\n%s", got, want)
	}
}
