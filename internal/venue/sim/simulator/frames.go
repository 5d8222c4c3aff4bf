package simulator

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/tickd/tickd/market"
)

// A publication is one channel's frames: the one for each step of the market, which may be nil, and
// the one, if any, that a new subscriber starts with.
type publication struct {
	channel       market.Channel
	step, opening func(*instrument, time.Time) []byte
}

// publications are in the order in which a step is sent.
var publications = []publication{
	{market.Trades, (*instrument).tradeFrame, nil},
	{market.Books, (*instrument).updateFrame, (*instrument).snapshotFrame},
	{market.Quotes, (*instrument).quoteFrame, (*instrument).quoteFrame},
	{market.Marks, (*instrument).markFrame, (*instrument).markFrame},
	{market.Funding, (*instrument).fundingFrame, (*instrument).fundingFrame},
	{market.OpenInterest, (*instrument).openInterestFrame, (*instrument).openInterestFrame},
	{market.Liquidations, (*instrument).liquidationFrame, nil},
}

func publicationOf(channel market.Channel) publication {
	for _, p := range publications {
		if p.channel == channel {
			return p
		}
	}
	return publication{}
}

func (in *instrument) tradeFrame(now time.Time) []byte {
	return in.appendFill(fmt.Appendf(in.head("trade", now), `"id":%d,`, in.tradeID))
}

func (in *instrument) appendFill(frame []byte) []byte {
	frame = append(appendFixed(append(frame, `"price":`...), in.fill.price, in.pricePlaces), `,"size":`...)
	return fmt.Appendf(appendFixed(frame, in.fill.size, sizePlaces), `,"side":"%s"}`, in.taker)
}

func (in *instrument) quoteFrame(now time.Time) []byte {
	frame := fmt.Appendf(in.head("quote", now), `"seq":%d,"bid":`, in.seq)
	frame = append(in.appendLevel(frame, in.bids.levels[0]), `,"ask":`...)
	return append(in.appendLevel(frame, in.asks.levels[0]), '}')
}

func (in *instrument) snapshotFrame(now time.Time) []byte {
	return in.appendBook(in.head("snapshot", now), in.bids.levels, in.asks.levels)
}

func (in *instrument) updateFrame(now time.Time) []byte {
	return in.appendBook(in.head("update", now), in.bids.changes, in.asks.changes)
}

func (in *instrument) head(kind string, now time.Time) []byte {
	const usualSize = 224
	return fmt.Appendf(make([]byte, 0, usualSize), `{"type":"%s","symbol":%s,"time":%d,`, kind, in.symbolJSON, now.UnixMicro())
}

func (in *instrument) appendBook(frame []byte, bids, asks []level) []byte {
	frame = fmt.Appendf(frame, `"seq":%d,"bids":`, in.seq)
	frame = append(in.appendLevels(frame, bids), `,"asks":`...)
	return append(in.appendLevels(frame, asks), '}')
}

func (in *instrument) appendLevels(frame []byte, levels []level) []byte {
	frame = append(frame, '[')
	for i, l := range levels {
		if i > 0 {
			frame = append(frame, ',')
		}
		frame = in.appendLevel(frame, l)
	}
	return append(frame, ']')
}

func (in *instrument) appendLevel(frame []byte, l level) []byte {
	frame = appendFixed(append(frame, '['), l.price, in.pricePlaces)
	return append(appendFixed(append(frame, ','), l.size, sizePlaces), ']')
}

// appendFixed appends units / 10^places as a JSON string.
func appendFixed(frame []byte, units int64, places int) []byte {
	frame = append(frame, '"')
	start := len(frame)
	frame = strconv.AppendInt(frame, units, 10)
	for len(frame)-start <= places {
		frame = slices.Insert(frame, start, '0')
	}
	if places > 0 {
		frame = slices.Insert(frame, len(frame)-places, '.')
	}
	return append(frame, '"')
}
