package simulator

import (
	"hash/fnv"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/tickd/tickd/market"
)

const (
	depth      = 25
	sizePlaces = 4
	maxPlaces  = 16
	// A price starts at no fewer ticks than this, so that no one step is a large move.
	minTicks = 100_000
	// A level holds up to about this many dollars.
	levelWorth = 50_000
)

// roughDollars only has to make well-known pairs look familiar.
var roughDollars = map[string]float64{
	"BTC": 70_000, "ETH": 3500, "BNB": 600, "SOL": 150, "LTC": 85, "AVAX": 30, "LINK": 15, "DOT": 6,
	"XRP": 0.6, "ADA": 0.45, "DOGE": 0.12, "USD": 1, "USDT": 1, "USDC": 1, "EUR": 1.1, "GBP": 1.3, "JPY": 0.0067,
}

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
		maxLots:    int64(levelWorth / dollars(base) * math.Pow10(sizePlaces)),
		random:     rand.New(rand.NewPCG(hash(symbol), 0)),
		bids:       ladder{outward: -1},
		asks:       ladder{outward: 1},
		seq:        1,
	}
	ticks := dollars(base) / dollars(quote)
	for ; ticks < minTicks && in.pricePlaces < maxPlaces; in.pricePlaces++ {
		ticks *= 10
	}
	in.opening = int64(ticks)
	for _, side := range []*ladder{&in.bids, &in.asks} {
		side.levels = append(make([]level, 0, depth+1), level{in.opening + side.outward, in.lots()})
		in.refill(side)
	}
	return in
}

func dollars(asset string) float64 {
	if known, ok := roughDollars[asset]; ok {
		return known
	}
	return 1 + float64(hash(asset)%50_000)/100
}

func hash(text string) uint64 {
	h := fnv.New64a()
	_, _ = h.Write([]byte(text)) // never fails
	return h.Sum64()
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
