package chaos

import (
	"errors"
	"fmt"
	"strings"
)

// consolidatedObjects is a key of Seen.
const consolidatedObjects = "objects of consolidated streams"

// Consolidate returns the table of a feed that is made from those marked Source, or "" if there are none.
// Clients that are added from now on read it too, from the one daemon that must have it.
func (w *World) Consolidate() string {
	var names []string
	for _, v := range w.venues {
		if v.Source {
			names = append(names, v.Name)
		}
	}
	if w.consolidated = len(names) > 0; !w.consolidated {
		return ""
	}
	return fmt.Sprintf("[[feed]]\nname = 'best'\nvenue = 'consolidated'\nsources = %s\nsymbols = %s\nhistory = '32KiB'\n", array(names), array(standing))
}

// A bestView is what one client holds of a consolidated stream. It is judged by that client's views of the
// sources, which are themselves held to the truth.
type bestView struct {
	sources map[string]*view
	state   string
	quote   object
}

// addBests links the client's views of the sources with views of the consolidated streams.
func (c *client) addBests() {
	c.bests = map[string]*bestView{}
	for _, symbol := range standing {
		b := &bestView{sources: map[string]*view{}}
		for _, v := range c.views {
			if v.venue.Source && v.channel == quotes && v.listing.symbol == symbol {
				v.best, b.sources[v.venue.Name] = b, v
			}
		}
		c.bests["best:quotes:"+symbol] = b
	}
}

func (b *bestView) isActionable() bool { return b.state == "live" || b.state == "quiet" }

// sides returns the source and the level of the bid and the ask.
func (b *bestView) sides() ([2]string, [2]level) {
	q := &b.quote
	return [2]string{q.BidExchange, q.AskExchange}, [2]level{readLevel(q.Bid, q.BidSize), readLevel(q.Ask, q.AskSize)}
}

func (b *bestView) take(o *object) error {
	switch o.Type {
	case "reset":
		b.state, b.quote = "", object{}
	case "status":
		if b.state = o.State; !b.isActionable() {
			b.quote = object{}
		} else if b.quote.Type == "" {
			return errors.New("the consolidated stream is " + b.state + " with no new value")
		}
	default:
		b.quote = *o
	}
	names, levels := b.sides()
	for side, name := range names {
		switch source := b.sources[name]; {
		case !b.isActionable():
		case source == nil:
			return fmt.Errorf("the consolidated quote names no source: %v", b.quote)
		case source.isInStep() && source.isActionable() && source.sorted()[side][0] != levels[side]:
			return source.explain(fmt.Errorf("the consolidated quote has a price that is not its source's: %v", b.quote))
		default:
			if err := source.checkLeftBest(); err != nil {
				return source.explain(err)
			}
		}
	}
	return nil
}

// isInStep reports whether the view is as tickd's was when it sent the newest object. Mode latest holds values
// back, and a stream that grew late in this client's queue is stale for it alone.
func (v *view) isInStep() bool {
	return v.mode == All && v.state != "" && !strings.Contains(v.reason, "to this connection")
}

// checkLeftBest fails if the client holds a consolidated price from a source that it knows to be unfit.
func (v *view) checkLeftBest() error {
	if b := v.best; b != nil && b.isActionable() && v.isInStep() && !v.isActionable() &&
		(b.quote.BidExchange == v.venue.Name || b.quote.AskExchange == v.venue.Name) {
		return fmt.Errorf("it is %s, but the consolidated quote holds its price: %v", v.state, b.quote)
	}
	return nil
}

// checkBestCurrent is for a market that stands still.
func (v *view) checkBestCurrent() error {
	if v.best == nil || !v.best.isActionable() {
		return nil
	}
	names, levels := v.best.sides()
	for side, truth := range v.listing.value(quotes, v.listing.newest(quotes), 1) {
		if names[side] == v.venue.Name && levels[side] != truth[0] {
			return fmt.Errorf("the venue stands at %v, but the consolidated quote holds its price: %v", truth[0], v.best.quote)
		}
	}
	return nil
}

// checkBestRecovered wants every source back in the quote, and none to have a better price.
func (v *view) checkBestRecovered() error {
	b := v.best
	if b == nil {
		return nil
	}
	_, levels := b.sides()
	truth := v.listing.value(quotes, v.listing.newest(quotes), 1)
	if !b.isActionable() || b.quote.Sources != len(b.sources) || truth[0][0].price > levels[0].price || truth[1][0].price < levels[1].price {
		return fmt.Errorf("the consolidated quote has not come back to the best of all, with %v: it is %q with %v", truth, b.state, b.quote)
	}
	return v.checkBestCurrent()
}
