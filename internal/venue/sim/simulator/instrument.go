package simulator

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/tickd/tickd/internal/venue/sim/pairs"
	"github.com/tickd/tickd/market"
)

const (
	depth      = 25
	sizePlaces = pairs.SizePlaces
	// A level holds up to about this many dollars.
	levelWorth = 50_000
)

// A level counts its price in ticks and its size in lots.
type level struct{ price, size int64 }

// A ladder is one side of a book, best first.
type ladder struct {
	levels []level
	// changes are those of the latest step.
	changes []level
	// outward is the direction away from the market: -1 for bids, 1 for asks.
	outward int64
}

// An instrument is one symbol's book and latest trade.
type instrument struct {
	symbolJSON  []byte
	pricePlaces int
	opening     int64
	maxLots     int64
	random      *rand.Rand

	bids, asks ladder
	seq        int64
	tradeID    int64
	fill       level
	taker      market.Side
}

func newInstrument(symbol string) *instrument {
	base, quote, _ := strings.Cut(symbol, "-")
	in := &instrument{
		symbolJSON: quoted(symbol),
		maxLots:    int64(levelWorth / pairs.Dollars(base) * math.Pow10(sizePlaces)),
		random:     rand.New(rand.NewPCG(pairs.Hash(symbol), 0)),
		bids:       ladder{outward: -1},
		asks:       ladder{outward: 1},
		seq:        1,
	}
	in.opening, in.pricePlaces = pairs.Opening(base, quote)
	for _, side := range []*ladder{&in.bids, &in.asks} {
		side.levels = append(make([]level, 0, depth+1), level{in.opening + side.outward, in.lots()})
		in.refill(side)
	}
	return in
}

func (in *instrument) lots() int64 { return 1 + in.random.Int64N(in.maxLots) }

// step makes one trade at the touch, and lets the market makers react.
func (in *instrument) step() {
	hit, other := &in.bids, &in.asks
	in.taker = market.Sell
	// Buyers grow keener as the price falls, which keeps the walk between half and 1.5 times its start.
	if in.random.Int64N(in.opening) >= in.bids.levels[0].price-in.opening/2 {
		hit, other, in.taker = other, hit, market.Buy
	}
	hit.changes, other.changes = hit.changes[:0], other.changes[:0]
	in.seq++
	in.tradeID++

	touch := hit.levels[0]
	in.fill = level{touch.price, min(touch.size, in.lots())}
	hit.resize(0, touch.size-in.fill.size)
	if in.fill == touch {
		other.improve(level{touch.price, in.lots()})
		in.refill(hit)
	}
	other.resize(1+in.random.IntN(depth-1), in.lots())
}

func (in *instrument) refill(side *ladder) {
	for len(side.levels) < depth {
		worst := side.levels[len(side.levels)-1]
		added := level{worst.price + side.outward*(1+in.random.Int64N(3)), in.lots()}
		side.levels, side.changes = append(side.levels, added), append(side.changes, added)
	}
}

func (l *ladder) resize(i int, size int64) {
	l.levels[i].size = size
	l.changes = append(l.changes, l.levels[i])
	if size == 0 {
		l.levels = slices.Delete(l.levels, i, i+1)
	}
}

// improve puts a new best level in, and takes the worst one out.
func (l *ladder) improve(best level) {
	l.levels, l.changes = slices.Insert(l.levels, 0, best), append(l.changes, best)
	l.resize(depth, 0)
}
