package chaos

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A view is what one client holds of one stream. It has the rules of the promise.
type view struct {
	venue   *Venue
	listing *listing
	channel channel
	mode    Mode
	history recent[*object]
	// best is the consolidated stream that draws on this one, if any. reason is that of the last status.
	best   *bestView
	reason string
	holding
	ages
}

// A holding is all that a reset voids.
type holding struct {
	// epoch is empty until the first status, and state from a disconnect until the next.
	epoch, state string
	seq          int64
	// number is that of the last trade, or of the quote or book in levels. It is 0 if there is none.
	number int64
	// levels are sizes by price, for bids and asks.
	levels [2]map[int64]int64
	// trusted is the number of the newest quote or book that was held as live or quiet.
	trusted int64
	// Since the last trade, gaps have owned up to missed trades, and if vague, to any number more.
	missed int64
	vague  bool
}

func (v *view) name() string {
	return v.venue.Name + ":" + string(v.channel) + ":" + v.venue.Dialect.spell(v.listing.symbol)
}

func (v *view) isActionable() bool { return v.state == "live" || v.state == "quiet" }

func (v *view) take(o *object) error {
	var take func(*object) error
	switch {
	case (o.Type == "gap" || o.Type == "reset") && v.venue.world.lossless.Load():
		return fmt.Errorf("a %s came, though nothing need have been lost", o.Type)
	case o.Type == "reset":
		v.holding = holding{}
		return nil
	case o.Type == "status":
		v.reason = o.Reason
		return cmp.Or(v.takeStatus(o), v.checkLeftBest())
	case o.Type == "gap" && v.channel.isLog() && v.mode == All:
		take = v.takeGap
	case o.Type == "trade" && v.channel == trades, o.Type == "liquidation" && v.channel == liquidations:
		take = v.takeTrade
	case o.Type == "quote" && v.channel == quotes, o.Type == "book" && v.channel == books:
		take = v.takeValue
	case o.Type == "mark" && v.channel == marks:
		take = v.takeMark
	case o.Type == "candle" && v.channel == candles:
		take = v.takeCandle
	default:
		return fmt.Errorf("a %s has no place here", o.Type)
	}
	switch {
	case v.epoch == "" && (!o.Snapshot && v.mode == All || v.seq != 0):
		return errors.New("only a last value may come before the first status")
	case o.Seq <= v.seq, v.epoch != "" && v.mode == All && o.Seq != v.seq+1:
		return fmt.Errorf("seq went from %d to %d", v.seq, o.Seq)
	}
	v.seq = o.Seq
	err := take(o)
	if err == nil && o.Type != "gap" && o.Type != "candle" {
		v.newest = v.listing.time(v.channel, v.number)
	}
	if err == nil && v.mode == All && v.epoch != "" {
		return v.compare(o)
	}
	return err
}

func (v *view) takeStatus(o *object) error {
	switch {
	case o.Epoch == "", v.epoch != "" && o.Epoch != v.epoch:
		return fmt.Errorf("the epoch went from %q to %q with no reset", v.epoch, o.Epoch)
	case o.Seq < v.seq, v.epoch != "" && v.mode == All && o.Seq != v.seq:
		return fmt.Errorf("seq went from %d to %d in a status", v.seq, o.Seq)
	}
	if o.State == "removed" && v.listing.symbol != spare && strings.Contains(o.Reason, "list") {
		return errors.New("a list has removed a market that the venue never delisted")
	}
	if v.mode == All {
		v.vague = v.vague || o.Seq > v.seq // gaps came between the last value and the subscription
		v.seq = o.Seq
	}
	v.epoch, v.state = o.Epoch, o.State
	switch {
	case v.channel.isLog():
	case !v.isActionable():
		v.number = 0
	case v.number == 0:
		return fmt.Errorf("%s with no new value", v.state)
	default:
		return v.trust()
	}
	return nil
}

func (v *view) takeGap(o *object) error {
	v.missed, v.vague = v.missed+o.Missed, v.vague || o.Missed == 0
	return nil
}

func (v *view) takeTrade(o *object) error {
	n, known := readLevel(o.Price, o.Size).size, true
	if v.channel == trades {
		n = tradeNumber(o.ID)
		known = o.ID == v.venue.Dialect.tradeID(n)
	}
	if n < firstNumber || n > v.listing.newest(v.channel) || !known {
		return fmt.Errorf("the venue never had %s %d, with the id %q", o.Type, n, o.ID)
	}
	want, at := v.listing.trade(v.channel, n), v.listing.time(v.channel, n)
	if readLevel(o.Price, o.Size) != want.level || o.Side != want.side("buy", "sell") || !o.Time.Equal(at) && v.listing.isRecent(v.channel, n) {
		return fmt.Errorf("trade %d is not exact: want %+v at %v", n, want, at)
	}
	if n <= v.number {
		return fmt.Errorf("trade %d came again or out of order, after %d", n, v.number)
	}
	if slices.Contains(o.Flags, "backfill") && v.venue.Dialect.hasPages() && v.mode == All {
		if v.venue.world.saw(fetchedTrades, 1); v.isActionable() {
			return fmt.Errorf("trade %d was fetched, and came while the stream was %s", n, v.state)
		}
	}
	if err := v.accountFor(n - 1); err != nil {
		return err
	}
	v.number, v.missed, v.vague = n, 0, false
	if !o.Snapshot {
		v.venue.world.slowest.note(o.read.Sub(at))
	}
	if v.isActionable() {
		v.give()
	}
	return nil
}

// accountFor checks that gaps cover exactly the trades after the last, up to n.
func (v *view) accountFor(n int64) error {
	switch lost := n - v.number; {
	case v.mode == Latest, v.number == 0, lost == v.missed, lost > v.missed && v.vague:
		return nil
	case v.missed == 0:
		return fmt.Errorf("%d trades after %d were lost with no gap", lost, v.number)
	default:
		return fmt.Errorf("%d trades after %d were lost, but gaps counted %d", lost, v.number, v.missed)
	}
}

func (v *view) takeValue(o *object) error {
	sides := [2][][2]string{o.Bids, o.Asks}
	if v.channel == quotes {
		sides = [2][][2]string{{{o.Bid, o.BidSize}}, {{o.Ask, o.AskSize}}}
	}
	whole := o.Snapshot || v.channel == quotes
	if whole {
		v.levels = [2]map[int64]int64{{}, {}}
	} else if v.number == 0 || v.mode == Latest {
		return errors.New("an update came where a snapshot was due")
	}
	var listed book
	for side, levels := range sides {
		for _, text := range levels {
			l := readLevel(text[0], text[1])
			listed[side] = append(listed[side], l)
			if v.levels[side][l.price] = l.size; l.size == 0 {
				delete(v.levels[side], l.price)
			}
		}
	}

	held := v.sorted()
	if whole && !held.equal(listed) {
		return errors.New("a snapshot is not in order, best first")
	}
	if len(held[0]) == 0 {
		return errors.New("the venue never had a book with no bids")
	}
	depth := v.venue.Dialect.depth
	if v.mode == Latest {
		depth = latestDepth
	}
	v.number = held[0][0].size
	if want := v.listing.value(v.channel, max(v.number, 0), depth); v.number < firstNumber || v.number > v.listing.newest(v.channel) || !held.equal(want) {
		return fmt.Errorf("the venue never had this %s:\n  got  %v\n  want %v", o.Type, held, want)
	}
	if v.isActionable() {
		return v.trust()
	}
	return nil
}

func (v *view) takeMark(o *object) error {
	v.number = readLevel("0", o.Price).size
	if v.number < firstNumber || v.number > v.listing.newest(marks) || readLevel("0", o.Index).size != v.listing.value(marks, v.number, 1)[1][0].size {
		return fmt.Errorf("the venue never had a mark of %s with an index of %s", o.Price, o.Index)
	}
	if v.isActionable() {
		return v.trust()
	}
	return nil
}

func (v *view) sorted() (held book) {
	for side, sizes := range v.levels {
		for _, price := range slices.Sorted(maps.Keys(sizes)) {
			held[side] = append(held[side], level{price, sizes[price]})
		}
	}
	slices.Reverse(held[0])
	return held
}

func (b book) equal(other book) bool {
	return slices.Equal(b[0], other[0]) && slices.Equal(b[1], other[1])
}

func (v *view) trust() error {
	if v.number < v.trusted {
		return fmt.Errorf("value %d is %s, but is older than %d, which was held before", v.number, v.state, v.trusted)
	}
	v.trusted = v.number
	v.give()
	return nil
}

// checkCurrent is for a market that stands still.
func (v *view) checkCurrent() error {
	if newest := v.listing.newest(v.channel); !v.channel.isLog() && v.isActionable() && v.number != newest {
		return fmt.Errorf("value %d is still %s, but the venue stands at %d", v.number, v.state, newest)
	}
	return v.checkBestCurrent()
}

// checkRecovered is for a market that has moved since the last fault, and then stood still.
func (v *view) checkRecovered() error {
	switch newest := v.listing.newest(v.channel); {
	case v.listing.symbol == spare && v.isActionable():
		return fmt.Errorf("it is %s, but not in the config", v.state)
	case v.listing.symbol == spare:
	case !v.isActionable():
		return fmt.Errorf("it has not come back to live, and is %q", v.state)
	case v.number != newest && v.channel != candles:
		return fmt.Errorf("it is %s at %d, but the venue stands at %d", v.state, v.number, newest)
	}
	return v.checkBestRecovered()
}
