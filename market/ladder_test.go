package market

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestLaddersAndTheirClonesAgreeWithAMap(t *testing.T) {
	type pair struct {
		book  *Book
		sizes map[uint64]uint64
	}
	for seed := range uint64(4) {
		random := rand.New(rand.NewPCG(seed, 0))
		pairs := []pair{{NewBook(), map[uint64]uint64{}}}
		for step := range 400 {
			p := pairs[random.IntN(len(pairs))]
			if step%100 == 50 {
				pairs = append(pairs, pair{p.book.Clone(), maps.Clone(p.sizes)})
			}
			// Runs in either order, of mostly inserts and then of mostly deletes.
			var levels []Level
			price, stride := 100+random.Uint64N(400), random.Uint64N(5)-2
			for range random.IntN(40) {
				size := random.Uint64N(8)
				if price += stride; step/100%2 == 1 && size > 1 {
					size = 0
				}
				places := random.IntN(3)
				levels = append(levels, Level{Decimal{lo: price * powersOfTen[places], places: uint8(places)}, Decimal{lo: size}})
				if p.sizes[price] = size; size == 0 {
					delete(p.sizes, price)
				}
			}
			p.book.Apply(levels, levels)

			for _, p := range pairs {
				var want []Level
				for _, price := range slices.Sorted(maps.Keys(p.sizes)) {
					want = append(want, Level{Decimal{lo: price}, Decimal{lo: p.sizes[price]}})
				}
				same := func(a, b Level) bool { return a.Price.Cmp(b.Price) == 0 && a.Size == b.Size }
				asks, bids := slices.Collect(p.book.Asks.All()), p.book.Bids.AppendTop(nil, 1000)
				if slices.Reverse(bids); !slices.EqualFunc(asks, want, same) || !slices.EqualFunc(bids, want, same) || p.book.Asks.Len() != len(want) {
					t.Fatalf("seed %d, step %d:\nasks %v\nbids %v\nwant %v", seed, step, asks, bids, want)
				}
			}
		}
	}
}

func TestThinnedLadderGivesItsPagesBack(t *testing.T) {
	const left = 64
	var all, gone []Level
	for i := range uint64(left * pageLevels) {
		if all = append(all, Level{Decimal{lo: 1 + i}, Decimal{lo: 1}}); i%pageLevels != 0 {
			gone = append(gone, Level{Price: Decimal{lo: 1 + i}})
		}
	}
	book := NewBook()
	book.Apply(all, all) // best first for asks, and worst first for bids
	book.Apply(gone, gone)
	for name, side := range map[string]*Ladder{"bids": book.Bids, "asks": book.Asks} {
		if most := left / (pageLevels / 4); side.Len() != left || len(side.pages) > most {
			t.Errorf("%s: %d levels take %d pages, want %d in at most %d", name, side.Len(), len(side.pages), left, most)
		}
	}
}

// BenchmarkBookUpdate adds and removes a level at a random depth.
func BenchmarkBookUpdate(b *testing.B) {
	for _, levels := range []uint64{100, 42_000} {
		b.Run(fmt.Sprint(levels), func(b *testing.B) {
			book, random := NewBook(), rand.New(rand.NewPCG(1, 2))
			for price := range levels {
				book.Apply(nil, []Level{{Decimal{lo: 2 * price}, Decimal{lo: 1}}})
			}
			for b.Loop() {
				price := Decimal{lo: 2*random.Uint64N(levels) + 1}
				book.Apply(nil, []Level{{price, Decimal{lo: 1}}, {price, Decimal{}}})
			}
		})
	}
}
