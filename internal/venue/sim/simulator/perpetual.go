package simulator

import (
	"fmt"
	"time"
)

const (
	fundingInterval = time.Hour
	ratePlaces      = 6
	// One trade in forcedEvery closes a position by force.
	forcedEvery = 10
	// The index swings this many ticks to either side of the mark.
	basisTicks = 20
)

// basis is how many ticks the mark is above the index. It swings slowly, and gives the funding rate.
func (in *instrument) basis() int64 {
	phase := in.seq / 10 % (4 * basisTicks)
	return max(phase-2*basisTicks, 2*basisTicks-phase) - basisTicks
}

func (in *instrument) markFrame(now time.Time) []byte {
	middle := (in.bids.levels[0].price + in.asks.levels[0].price) / 2
	frame := appendFixed(append(in.head("mark", now), `"price":`...), middle, in.pricePlaces)
	return append(appendFixed(append(frame, `,"index":`...), middle-in.basis(), in.pricePlaces), '}')
}

func (in *instrument) fundingFrame(now time.Time) []byte {
	next := now.Truncate(fundingInterval).Add(fundingInterval)
	return fmt.Appendf(in.head("funding", now), `"rate":"%de-%d","next":%d,"interval_s":%.0f}`,
		in.basis(), ratePlaces, next.UnixMicro(), fundingInterval.Seconds())
}

func (in *instrument) openInterestFrame(now time.Time) []byte {
	const levelsWorth = 1000
	return append(appendFixed(append(in.head("open_interest", now), `"size":`...), levelsWorth*in.maxLots+in.fill.size, sizePlaces), '}')
}

func (in *instrument) liquidationFrame(now time.Time) []byte {
	if in.seq%forcedEvery != 0 {
		return nil
	}
	return in.appendFill(in.head("liquidation", now))
}
