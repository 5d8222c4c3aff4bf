package market

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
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
				if seed%2 == 0 && step < 300 { // these ladders are mixed only later
					places = 2
				}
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

func TestThinnedLadderGivesItsLeavesBack(t *testing.T) {
	const left = 256
	var all, gone []Level
	for i := range uint64(left * leafSize) {
		if all = append(all, Level{Decimal{lo: 1 + i}, Decimal{lo: 1}}); i%leafSize != 0 {
			gone = append(gone, Level{Price: Decimal{lo: 1 + i}})
		}
	}
	book := NewBook()
	book.Apply(all, all) // best first for asks, and worst first for bids
	book.Apply(gone, gone)
	for name, side := range map[string]*Ladder{"bids": book.Bids, "asks": book.Asks} {
		if got, most := len(side.root.children), left/(leafSize/4); side.Len() != left || got > most || !side.root.children[0].isLeaf() {
			t.Errorf("%s: %d levels take %d nodes, want %d in at most %d leaves", name, side.Len(), got, left, most)
		}
	}
}

// orders give the price of the i-th of n asks. n must be prime to 7919.
var orders = map[string]func(i, n int) int{
	"best first":    func(i, _ int) int { return i },
	"worst first":   func(i, n int) int { return n - 1 - i },
	"scattered":     func(i, n int) int { return int(int64(i) * 7919 % int64(n)) },
	"from the ends": func(i, n int) int { return []int{i / 2, n - 1 - i/2}[i%2] },
}

func levelsIn(order func(i, n int) int, n int, size uint64) []Level {
	levels := make([]Level, n)
	for i := range levels {
		levels[i] = Level{Decimal{lo: uint64(order(i, n))}, Decimal{lo: size}}
	}
	return levels
}

// height fails the test if a node is so large that changing it could cost more than a constant.
func height(t *testing.T, n *node) (storeys int) {
	if len(n.levels) >= leafSize || len(n.children) >= branchSize {
		t.Fatalf("a node has %d levels and %d children", len(n.levels), len(n.children))
	}
	for i := range n.children {
		storeys = max(storeys, height(t, &n.children[i]))
	}
	return storeys + 1
}

// expectSizes compares a side with a model, which has the size at each price.
func expectSizes(t *testing.T, side *Ladder, sizes []uint64) {
	t.Helper()
	var want []Level
	for price, size := range sizes {
		if size != 0 {
			want = append(want, Level{Decimal{lo: uint64(price)}, Decimal{lo: size}})
		}
	}
	if !slices.Equal(slices.Collect(side.All()), want) || side.Len() != len(want) || !slices.Equal(side.AppendTop(nil, len(want)/2), want[:len(want)/2]) {
		t.Fatalf("the %d levels differ from the model's %d", side.Len(), len(want))
	}
	best, _ := side.Best()
	if worst, ok := side.Worst(); ok != (len(want) > 0) || ok && (best != want[0] || worst != want[len(want)-1]) {
		t.Fatalf("the best level is %v and the worst %v, unlike the model's", best, worst)
	}
}

// A change visits one node a storey, so small nodes and few storeys bound its work.
func TestDeepLadderStaysShallowAndRightInAnyOrder(t *testing.T) {
	const n = 6000
	for adding, addOrder := range orders {
		for removing, removeOrder := range orders {
			t.Run(adding+" then "+removing, func(t *testing.T) {
				book, sizes := NewBook(), make([]uint64, n)
				for part := range slices.Chunk(slices.Concat(levelsIn(addOrder, n, 1), levelsIn(removeOrder, n, 0)), n/2) {
					clone, cloned, given := book.Clone(), slices.Clone(sizes), slices.Clone(part)
					book.Apply(nil, part)
					for _, level := range given {
						sizes[level.Price.lo] = level.Size.lo
					}
					expectSizes(t, book.Asks, sizes)
					expectSizes(t, clone.Asks, cloned)
					if got := height(t, &book.Asks.root); got > 3 || !slices.Equal(part, given) {
						t.Fatalf("the ladder has %d storeys, want at most 3, and the caller's levels unchanged", got)
					}
				}
			})
		}
	}
}

func TestChangeAfterACloneCopiesLittleOfAHugeBook(t *testing.T) {
	const n = 140_000
	book, sizes := NewBook(), slices.Repeat([]uint64{1}, n)
	book.Apply(nil, levelsIn(orders["worst first"], n, 1))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	clone := book.Clone()
	clone.Apply(nil, []Level{{Price: Decimal{lo: n / 2}}})
	runtime.ReadMemStats(&after)
	if got, storeys := after.TotalAlloc-before.TotalAlloc, height(t, &book.Asks.root); got > 64<<10 || storeys != 4 {
		t.Errorf("a clone and a change took %d bytes in %d storeys, want at most 64 KiB in 4", got, storeys)
	}
	expectSizes(t, book.Asks, sizes)
	clone.Apply(nil, levelsIn(orders["best first"], n-1, 0))
	clear(sizes[:n-1])
	expectSizes(t, clone.Asks, sizes)
}

// BenchmarkHugeBook fills a side with 900,000 levels, and empties it in the same order.
func BenchmarkHugeBook(b *testing.B) {
	for name, order := range orders {
		b.Run(name, func(b *testing.B) {
			levels := slices.Concat(levelsIn(order, 900_000, 1), levelsIn(order, 900_000, 0))
			for b.Loop() {
				NewBook().Apply(nil, levels)
			}
		})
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
