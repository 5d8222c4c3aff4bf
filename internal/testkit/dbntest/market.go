package dbntest

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"
)

// A listing is one symbol's true market. Its nth trade has the size n.
type listing struct {
	symbol     string
	instrument uint32
	orders     []Change
	trades     uint32
	// time is that of its last event, and books holds the book after each.
	time  int64
	books map[int64]string
}

// A happening is one record, in each schema that has it.
type happening struct {
	listing *listing
	time    int64
	records map[string][]byte
}

func (l *listing) levels() (book [2][]Level) {
	for i, side := range []byte("BA") {
		sizes := map[int64]uint32{}
		for _, o := range l.orders {
			if o.Side == side {
				sizes[o.Price] += o.Size
			}
		}
		for _, price := range slices.Sorted(maps.Keys(sizes)) {
			book[i] = append(book[i], Level{price, sizes[price]})
		}
	}
	slices.Reverse(book[0])
	return book
}

func (l *listing) top() (top [2]Level) {
	for i, side := range l.levels() {
		top[i] = append(side, Level{Price: NoPrice})[0]
	}
	return top
}

func (l *listing) remember() {
	var sides [2][]string
	for i, side := range l.levels() {
		for _, level := range side {
			sides[i] = append(sides[i], fmt.Sprintf("{%d %d}", level.Price/Unit, level.Size))
		}
	}
	l.books[l.time] = fmt.Sprint(sides[0], sides[1])
}

// tick gives the next event a time of its own.
func (l *listing) tick() { l.time = max(l.time+1, time.Now().UnixNano()) }

// event changes the book in a few steps, which may pass through states that no subscriber must see.
func (l *listing) event(dice *rand.Rand, trades int) (happened []happening) {
	l.tick()
	add := func(c Change, schemas ...string) {
		c.Instrument, c.Time = l.instrument, l.time
		all, h := map[string][]byte{"mbo": c.MBO(), "mbp-1": c.Levels(l.top()), "trades": c.Levels()}, happening{l, l.time, map[string][]byte{}}
		for _, schema := range schemas {
			h.records[schema] = all[schema]
		}
		happened = append(happened, h)
	}
	for range trades {
		l.trades++
		add(Change{Action: 'T', Side: 'B', Price: 100 * Unit, Size: l.trades}, "mbo", "mbp-1", "trades")
	}
	for steps := 1 + dice.IntN(3); steps > 0; steps-- {
		c := l.step(dice)
		if steps == 1 {
			c.Flags = Last
		}
		add(c, "mbo", "mbp-1")
	}
	l.remember()
	return happened
}

func (l *listing) step(dice *rand.Rand) Change {
	fresh := Change{Action: 'A', Order: dice.Uint64(), Side: 'B', Price: (99 - dice.Int64N(5)) * Unit, Size: 1 + dice.Uint32N(9)}
	if dice.IntN(2) == 0 {
		fresh.Side, fresh.Price = 'A', 200*Unit-fresh.Price
	}
	i := dice.IntN(16)
	if i >= len(l.orders) {
		l.orders = append(l.orders, fresh)
		return fresh
	}
	c := l.orders[i]
	if c.Side == fresh.Side {
		fresh.Order = c.Order
		l.orders[i], fresh.Action = fresh, 'M'
		return fresh
	}
	c.Action, c.Size = 'C', min(c.Size, fresh.Size)
	if l.orders[i].Size -= c.Size; l.orders[i].Size == 0 {
		l.orders = slices.Delete(l.orders, i, i+1)
	}
	return c
}

// snapshot has stamps that are a day old, as the orders of a real one may.
func (l *listing) snapshot() (records []byte) {
	changes := append([]Change{{Action: 'R', Side: 'N', Price: NoPrice}}, l.orders...)
	for i, c := range changes {
		c.Instrument, c.Time, c.Received, c.Flags = l.instrument, l.time-int64(24*time.Hour), l.time, Snapshot
		if i == len(changes)-1 {
			c.Flags |= Last
		}
		records = append(records, c.MBO()...)
	}
	return records
}
