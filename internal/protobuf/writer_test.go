package protobuf

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"github.com/tickd/tickd/internal/testkit"
)

func tradeOn(symbol string, seq int) string {
	return fmt.Sprintf(`{"type":"trade","stream":"x:trades:%s","seq":%d}`, symbol, seq)
}

func positionsIn(g *google, batch []byte) (positions []string) {
	for _, object := range g.read(batch) {
		positions = append(positions, fmt.Sprint(strings.TrimPrefix(object["stream"].(string), "x:trades:"), object["seq"]))
	}
	return positions
}

func TestTradeTakesUnderAThirdOfItsJSON(t *testing.T) {
	w := new(Translator).NewWriter()
	batchOf(w, cryptoTrade)
	if got := len(batchOf(w, cryptoTrade)); 3*got >= len(cryptoTrade) {
		t.Errorf("a trade takes %d bytes, and its JSON %d", got, len(cryptoTrade))
	}
}

func TestEachConnectionIsToldEachNameOnce(t *testing.T) {
	translator, parts := new(Translator), [][]byte{[]byte(tradeOn("A", 1)), []byte(tradeOn("B", 1)), []byte(tradeOn("A", 2))}
	for range 2 {
		batch := translator.NewWriter().AppendBatch(nil, parts)
		if got := fmt.Sprint(positionsIn(newGoogle(t), batch)); got != "[A1 B1 A2]" || bytes.Count(batch, []byte("x:trades:")) != 2 {
			t.Errorf("got %s from %q", got, batch)
		}
	}
}

func TestObjectIsTranslatedOnceForAllConnections(t *testing.T) {
	translator, part := new(Translator), []byte(tradeOn("A", 1))
	first := translator.NewWriter()
	want := first.AppendBatch(nil, [][]byte{part})
	copy(part, tradeOn("B", 2)) // which only a second translation would see
	if got := translator.NewWriter().AppendBatch(nil, [][]byte{part}); !bytes.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if a, b := first.LargeBatch(part), translator.NewWriter().LargeBatch(part); &a[0] != &b[0] {
		t.Error("a large object was translated twice")
	}
	runtime.KeepAlive(first)
}

func TestRunIsNotTakenForItsFirstObject(t *testing.T) {
	run := []byte(tradeOn("A", 1) + "," + tradeOn("A", 2) + "," + tradeOn("A", 3))
	first := run[:len(tradeOn("A", 1))]
	batch := new(Translator).NewWriter().AppendBatch(nil, [][]byte{first, run, first})
	if got := fmt.Sprint(positionsIn(newGoogle(t), batch)); got != "[A1 A1 A2 A3 A1]" {
		t.Errorf("got %s", got)
	}
}

func TestNumbersAreDefinedAnewOnceTheNamesFillTheirLimit(t *testing.T) {
	w, g := new(Translator).NewWriter(), newGoogle(t)
	g.read(batchOf(w, tradeOn("A", 1)))
	w.cache.nameBytes = maxNames
	g.read(batchOf(w, tradeOn("B", 1)))
	if got := fmt.Sprint(positionsIn(g, batchOf(w, tradeOn("B", 2), tradeOn("A", 2), tradeOn("B", 3)))); got != "[B2 A2 B3]" || g.names[1] != "x:trades:B" {
		t.Errorf("got %s, with the names %v", got, g.names)
	}
}

func TestTranslationsAreLetGo(t *testing.T) {
	w := new(Translator).NewWriter()
	padded := tradeOn(strings.Repeat("A", 1000), 1)
	for range 3 * tableJSON / len(padded) {
		batchOf(w, padded)
	}
	if kept := w.cache.recent.used + w.cache.older.used; (kept-2)*len(padded) > 2*tableJSON {
		t.Errorf("%d translations are kept", kept)
	}
	w.LargeBatch([]byte(padded))
	testkit.Eventually(t, "the large one goes with its JSON", func() (gone bool) {
		runtime.GC()
		gone = true
		w.cache.large.Range(func(_, _ any) bool { gone = false; return false })
		return gone
	})
}

func TestTableAgreesWithAMap(t *testing.T) {
	memory, filled, want := make([]byte, 1<<16), new(table), map[*byte]uint32{}
	for !filled.isFull() {
		at := rand.IntN(len(memory))
		filled.put(memory[at:at+1], translation{stream: uint32(filled.used + 1)})
		want[&memory[at]] = uint32(filled.used)
	}
	for i := range memory {
		if got := filled.find(&memory[i]).stream; got != want[&memory[i]] {
			t.Fatalf("byte %d has %d, want %d", i, got, want[&memory[i]])
		}
	}
}

func BenchmarkTranslateTrade(b *testing.B) {
	c, e, part, dst := newCache(), new(encoder), []byte(cryptoTrade), make([]byte, 0, 100)
	for b.Loop() {
		c.translate(e, dst, part)
	}
}
