package chaos

import (
	"fmt"
	"math/big"
	"strings"
	"time"
)

// completeCandles is a key of Seen.
const completeCandles = "candles that were final and complete"

// takeCandle holds a complete candle to the truth: all the trades of its second or, if it is open, the first so many.
func (v *view) takeCandle(o *object) error {
	first, count, known := v.listing.tradesOf(o.Start)
	if !o.Complete || !known {
		return nil
	}
	if !o.Final {
		count = min(count, o.Trades)
	} else {
		v.venue.world.saw(completeCandles, 1)
	}
	got := fmt.Sprint(o.Trades, " ", o.Open, " ", o.High, " ", o.Low, " ", o.Close, " ", o.Volume)
	if want := v.listing.candle(first, count); got != want {
		return fmt.Errorf("the candle of %s is marked complete, but is wrong:\n  got  %s\n  want %s, from trade %d on", o.Start.Format(clock), got, want, first)
	}
	return nil
}

// tradesOf returns the trades of the second from start, unless that is too long ago to be known.
func (l *listing) tradesOf(start time.Time) (first, count int64, known bool) {
	for first = l.newest(trades) + 1; first-1 > firstNumber; first-- {
		if !l.isRecent(trades, first-1) {
			return 0, 0, false
		}
		if at := l.time(trades, first-1); at.Before(start) {
			break
		} else if at.Before(start.Add(time.Second)) {
			count++
		}
	}
	return first, count, true
}

// candle writes the count, the four prices and the volume of some trades.
func (l *listing) candle(first, count int64) string {
	open, volume := l.trade(trades, first).price, new(big.Int)
	high, low, last := open, open, open
	for n := first; n < first+count; n++ {
		t := l.trade(trades, n)
		high, low, last = max(high, t.price), min(low, t.price), t.price
		volume.Add(volume, big.NewInt(t.size))
	}
	text := fmt.Sprint(count)
	for _, price := range []int64{open, high, low, last} {
		text += " " + unpadded(padded(price, pricePlaces))
	}
	unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(sizePlaces), nil)
	return text + " " + unpadded(new(big.Rat).SetFrac(volume, unit).FloatString(sizePlaces))
}

func unpadded(number string) string { return strings.TrimSuffix(strings.TrimRight(number, "0"), ".") }
