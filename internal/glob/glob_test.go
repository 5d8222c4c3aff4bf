package glob_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tickd/tickd/internal/glob"
	"github.com/tickd/tickd/market"
)

func byRegexp(pattern, text string) bool {
	return regexp.MustCompile(`(?s)^` + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$").MatchString(text)
}

func FuzzMatchAgreesWithRegexp(f *testing.F) {
	for _, pattern := range []string{"*", "BTC-*", "*-USD", "A*A", "*A*A*", "**", "B?C", "[B]*", "A*AB*B", "é*"} {
		for _, text := range []string{"", "A", "AA", "AAB", "AABB", "BTC-", "BTC-USD", "BTC-USDT", "B?C", "[B]", "éa"} {
			f.Add(pattern, text)
		}
	}
	f.Fuzz(func(t *testing.T, pattern, text string) {
		pattern, text = strings.ToValidUTF8(pattern, ""), strings.ToValidUTF8(text, "")
		if got, want := glob.Match(pattern, text), byRegexp(pattern, text); got != want {
			t.Errorf("Match(%q, %q) = %t, want %t", pattern, text, got, want)
		}
	})
}

func TestSetFindsWhatAScanWould(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func(letters string) string {
		text := make([]byte, 1+random.IntN(3))
		for i := range text {
			text[i] = letters[random.IntN(len(letters))]
		}
		return string(text)
	}
	name := func(letters string) market.Stream {
		return market.Stream{Feed: word(letters), Channel: market.Channel(word(letters)), Symbol: word(letters + ":")}
	}
	set, kept, matches := glob.Set[market.Stream]{}, map[market.Stream]bool{}, 0
	for i := range 900 {
		pattern := name("ab**")
		if set.Put(pattern, pattern); i%3 == 0 {
			set.Delete(pattern)
			delete(kept, pattern)
		} else {
			kept[pattern] = true
		}
	}
	for range 100 {
		id := name("ab")
		var got, want []string
		for pattern := range set.Matching(id) {
			got = append(got, pattern.String())
		}
		for pattern := range kept {
			if glob.MatchStream(pattern, id) {
				want = append(want, pattern.String())
			}
		}
		slices.Sort(got)
		slices.Sort(want)
		if matches += len(want); !slices.Equal(got, want) {
			t.Fatalf("%s is matched by %v, want %v", id, got, want)
		}
	}
	if set.Len() != len(kept) || matches < 100 {
		t.Errorf("the set holds %d patterns, want %d; and they matched %d times, want 100 or more", set.Len(), len(kept), matches)
	}
	for pattern := range set.All() {
		set.Delete(pattern)
	}
	if len(set) != 0 {
		t.Errorf("%d shapes outlived their patterns", len(set))
	}
}

// BenchmarkMatch looks one name up among 50,000 patterns, none of which takes it in.
func BenchmarkMatch(b *testing.B) {
	id := market.Stream{Feed: "binance", Channel: market.Trades, Symbol: "1000PEPE-USDT-SWAP-270326"}
	for _, c := range []struct {
		name   string
		symbol func(i int) string
	}{
		{"names", func(i int) string { return fmt.Sprintf("S%d-USDT", i) }},
		{"prefixes", func(i int) string { return fmt.Sprintf("S%d-*", i) }},
		{"most shapes", func(i int) string {
			return fmt.Sprintf("%0*d*%s", 5+i%16, i, strings.Repeat("T", i/16%16))
		}},
	} {
		set, list := glob.Set[bool]{}, []market.Stream{}
		for i := range 50_000 {
			list = append(list, market.Stream{Feed: market.Any, Channel: market.Trades, Symbol: c.symbol(i)})
			set.Put(list[i], true)
		}
		b.Run(c.name+"/set", func(b *testing.B) {
			for b.Loop() {
				set.Matches(id)
			}
		})
		b.Run(c.name+"/scan", func(b *testing.B) {
			for b.Loop() {
				_ = slices.ContainsFunc(list, func(pattern market.Stream) bool { return glob.MatchStream(pattern, id) })
			}
		})
	}
}
