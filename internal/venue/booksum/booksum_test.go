package booksum

import (
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/tickd/tickd/market"
)

func write(text []byte, level market.Level) []byte {
	return append(level.Size.AppendFixed(append(level.Price.AppendFixed(text), ':')), ':')
}

func level(t *testing.T, price, size string) (level market.Level) {
	t.Helper()
	if err := level.UnmarshalJSON(fmt.Appendf(nil, "[%q,%q]", price, size)); err != nil {
		t.Fatal(err)
	}
	return level
}

// plainText is what Sum must give the CRC of.
func plainText(s *Summer, book *market.Book) string {
	bids, asks := book.Bids.AppendTop(nil, s.Levels), book.Asks.AppendTop(nil, s.Levels)
	var levels []market.Level
	for s.ByTurns && len(bids) > 0 && len(asks) > 0 {
		levels, bids, asks = append(levels, bids[0], asks[0]), bids[1:], asks[1:]
	}
	var text []byte
	for _, level := range append(append(levels, asks...), bids...) {
		text = write(text, level)
	}
	return strings.TrimSuffix(string(text), ":")
}

func TestWhatIsRememberedNeverChangesASum(t *testing.T) {
	// Equal numbers that are written differently, deletes, and a size too long for a row.
	sizes := []string{"0", "0", "0", "0", "1", "1.0", "1.00", "25", strings.Repeat("7", 19) + "." + strings.Repeat("3", 19)}
	for _, byTurns := range []bool{false, true} {
		s := &Summer{Levels: 5, ByTurns: byTurns, Write: write, Trim: 1}
		random := rand.New(rand.NewPCG(1, 2))
		changes := func() (levels []market.Level) {
			for range random.IntN(1 + random.IntN(8)) {
				price := fmt.Sprint(1+random.IntN(12), []string{"", "", ".0"}[random.IntN(3)])
				levels = append(levels, level(t, price, sizes[random.IntN(len(sizes))]))
			}
			return levels
		}
		books := []*market.Book{market.NewBook(), market.NewBook()}
		var scratch []byte
		for step := range 3000 {
			book := books[random.IntN(len(books))]
			if step%50 == 0 {
				*book, scratch = *market.NewBook(), nil // as when a new book gets an old one's address
			}
			book.Apply(changes(), changes())
			var got uint32
			got, scratch = s.Sum(book, scratch)
			if text := plainText(s, book); got != crc32.ChecksumIEEE([]byte(text)) {
				t.Fatalf("by turns %t, step %d: got the sum of %q, want that of %q", byTurns, step, scratch, text)
			}
		}
	}
}

func TestOnlyNewLevelsAreWrittenOut(t *testing.T) {
	written := 0
	s := &Summer{Levels: 3, Write: func(text []byte, level market.Level) []byte {
		written++
		return write(text, level)
	}}
	book := market.NewBook()
	var scratch []byte
	for _, change := range []struct {
		price, size string
		want        int
	}{{"5", "1", 1}, {"6", "1", 1}, {"7", "1", 1}, {"8", "1", 0}, {"4", "1", 1}, {"5", "2", 1}, {"4", "0", 1}, {"5", "2", 0}} {
		written = 0
		book.Apply(nil, []market.Level{level(t, change.price, change.size)})
		if _, scratch = s.Sum(book, scratch); written != change.want {
			t.Errorf("after %s at %s, %d levels were written, want %d", change.size, change.price, written, change.want)
		}
	}
}

func TestADiscardedBookIsForgotten(t *testing.T) {
	s := &Summer{Levels: 3, Write: write}
	for range 100 {
		s.Sum(market.NewBook(), nil)
	}
	remembered := func() int {
		s.mu.Lock()
		defer s.mu.Unlock()
		return len(s.tops)
	}
	for deadline := time.Now().Add(time.Minute); remembered() > 0; runtime.GC() {
		if time.Now().After(deadline) {
			t.Fatalf("%d books are remembered, want none", remembered())
		}
	}
}
