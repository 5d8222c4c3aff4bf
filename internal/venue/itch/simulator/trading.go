package simulator

import (
	"slices"
	"strings"
)

// Step sends one message, or the few of an auction. As at Nasdaq, most add or delete an order, and a few
// stocks have most of them.
func (d *Day) Step() {
	share := d.dice.Float64()
	s := &d.stocks[int(share*share*share*float64(len(d.stocks)))]
	switch roll := d.dice.IntN(10_000); {
	case s.halted && roll < 500:
		d.reopen(s)
	case len(s.orders) == 0:
		d.add(s)
	case roll < 8400 && d.dice.IntN(2*d.depth) >= len(s.orders):
		d.add(s)
	case roll < 8400:
		i := d.dice.IntN(len(s.orders))
		id := s.orders[i].id
		s.reduce(i, s.orders[i].shares)
		d.send(d.begin('D', s.locate).u64(id))
	case roll < 9200:
		d.replace(s, &s.orders[d.dice.IntN(len(s.orders))])
	case roll < 9350 || s.halted:
		i := d.dice.IntN(len(s.orders))
		id, shares := s.orders[i].id, 1+d.dice.Uint32N(s.orders[i].shares)
		s.reduce(i, shares)
		d.send(d.begin('X', s.locate).u64(id).u32(shares))
	case roll < 9850:
		d.execute(s)
	case roll < 9950:
		t := d.trade(s, Trade{Price: int64(s.middle), Shares: int64(d.shares())})
		d.send(d.begin('P', s.locate).u64(0).char('B').u32(uint32(t.Shares)).text(s.ticker).u32(s.middle).u64(t.Match))
	case roll < 9955 && s.lastMatch != 0:
		match := s.lastMatch
		s.lastMatch = 0
		d.tell(s, Trade{Match: match, Broken: true})
		d.send(d.begin('B', s.locate).u64(match))
	case roll < 9995:
		d.send(d.begin('Y', s.locate).text(s.ticker).char('0'))
	default:
		s.halted = true
		d.send(s.action(d.begin('H', s.locate)))
	}
}

func (d *Day) shares() uint32 { return [...]uint32{100, 100, 100, 200, 500, 1, 25, 37}[d.dice.IntN(8)] }

// place returns a new order. Most are near the middle.
func (d *Day) place(s *stock, side byte) order {
	d.order += 1 + d.dice.Uint64N(4)
	away := tick * (1 + min(1000, uint32(d.dice.ExpFloat64()*float64(d.depth)/8)))
	if side == 'B' {
		return order{d.order, s.middle - away, d.shares(), side}
	}
	return order{d.order, s.middle + away, d.shares(), side}
}

func (d *Day) add(s *stock) {
	o := d.place(s, "BS"[d.dice.IntN(2)])
	if s.orders = append(s.orders, o); d.dice.IntN(50) == 0 {
		d.send(s.added(d.begin('F', s.locate), o).text("SIMU"))
	} else {
		d.send(s.added(d.begin('A', s.locate), o))
	}
}

func (d *Day) replace(s *stock, o *order) {
	old := o.id
	*o = d.place(s, o.side)
	d.send(d.begin('U', s.locate).u64(old).u64(o.id).u32(o.shares).u32(o.price))
}

func (s *stock) reduce(i int, shares uint32) {
	if s.orders[i].shares -= shares; s.orders[i].shares == 0 {
		last := len(s.orders) - 1
		s.orders[i], s.orders = s.orders[last], s.orders[:last]
	}
}

// best returns the index of the best order on the same side as the one given.
func (s *stock) best(i int) int {
	for j, o := range s.orders {
		if b := s.orders[i]; o.side == b.side && (o.side == 'B' && o.price > b.price || o.side == 'S' && o.price < b.price) {
			i = j
		}
	}
	return i
}

// execute trades with a best order, and moves the middle to its price if that level is then gone.
func (d *Day) execute(s *stock) {
	const lowestMiddle = 1500 * tick
	i := s.best(d.dice.IntN(len(s.orders)))
	o, t := s.orders[i], Trade{Side: "sell"}
	if o.side == 'S' {
		t.Side = "buy"
	}
	shares := min(o.shares, 2*d.shares())
	s.reduce(i, shares)
	if o.price > lowestMiddle && !slices.ContainsFunc(s.orders, func(other order) bool { return other.price == o.price }) {
		s.middle = o.price
	}
	if t.Price, t.Shares = int64(o.price), int64(shares); d.dice.IntN(30) > 0 {
		d.trade(s, t)
		d.send(d.begin('E', s.locate).u64(o.id).u32(shares).u64(d.match))
		return
	}
	t.Price += tick / 2
	d.trade(s, t)
	d.send(d.begin('C', s.locate).u64(o.id).u32(shares).u64(d.match).char('Y').u32(uint32(t.Price)))
}

// reopen ends a halt with an auction, whose one print stands for its executions.
func (d *Day) reopen(s *stock) {
	var shares uint32
	if len(s.orders) > 0 && d.dice.IntN(4) > 0 {
		o := s.orders[0]
		shares, d.match = o.shares, d.match+1
		s.reduce(0, shares)
		d.send(d.begin('C', s.locate).u64(o.id).u32(shares).u64(d.match).char('N').u32(s.middle))
		d.trade(s, Trade{Price: int64(s.middle), Shares: int64(shares)})
	}
	d.send(d.begin('Q', s.locate).u64(uint64(shares)).text(s.ticker).u32(s.middle).u64(d.match).char('H'))
	s.halted = false
	d.send(s.action(d.begin('H', s.locate)))
}

func (d *Day) trade(s *stock, t Trade) Trade {
	d.match++
	t.Match, s.lastMatch = d.match, d.match
	d.tell(s, t)
	return t
}

func (d *Day) tell(s *stock, t Trade) {
	if d.Traded != nil {
		d.Traded(strings.TrimRight(s.ticker, " "), t)
	}
}
