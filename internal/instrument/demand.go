package instrument

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

const (
	// Linger is how long a symbol stays in demand after its last subscriber has left.
	Linger = time.Minute
	// AskerSilence is how long another node's demand holds without being said again.
	AskerSilence = 15 * time.Second
	// Local is the asker that stands for this node's own subscribers.
	Local = ""
	// MostOnDemand is the highest max_on_demand, and so the most that one asker is heard on.
	MostOnDemand = 10_000
)

// A demand is who asks for which symbols of one feed.
type demand struct {
	askers  map[string]asker
	wishes  map[string]*wish
	counter int
}

type asker struct {
	symbols []string
	heard   time.Time
}

// A wish is one symbol that is asked for, or was until lately.
type wish struct {
	order, askers int
	left          time.Time
}

// Ask replaces the symbols that the subscribers of one node name on the feed.
func (b *Board) Ask(feed, node string, symbols []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	d := b.demands[feed]
	if d == nil && len(symbols) == 0 {
		return
	} else if d == nil {
		if b.demands == nil {
			b.demands = map[string]*demand{}
		}
		d = &demand{askers: map[string]asker{}, wishes: map[string]*wish{}}
		b.demands[feed] = d
	}
	symbols = symbols[:min(len(symbols), MostOnDemand)]
	if !slices.Equal(d.askers[node].symbols, symbols) {
		b.announce()
	}
	d.replace(node, symbols)
	d.expire()
}

func (d *demand) replace(node string, symbols []string) {
	now := time.Now()
	for _, symbol := range d.askers[node].symbols {
		d.wishes[symbol].askers--
		d.wishes[symbol].left = now
	}
	for _, symbol := range symbols {
		if d.wishes[symbol] == nil {
			d.counter++
			d.wishes[symbol] = &wish{order: d.counter}
		}
		d.wishes[symbol].askers++
	}
	if d.askers[node] = (asker{symbols, now}); len(symbols) == 0 {
		delete(d.askers, node)
	}
}

func (d *demand) expire() {
	for node, a := range d.askers {
		if node != Local && time.Since(a.heard) >= AskerSilence {
			d.replace(node, nil)
		}
	}
	maps.DeleteFunc(d.wishes, func(_ string, w *wish) bool { return w.askers == 0 && time.Since(w.left) >= Linger })
}

// Asked returns what this node's own subscribers name on the feed. It must not be changed.
func (b *Board) Asked(feed string) []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	if d := b.demands[feed]; d != nil {
		return d.askers[Local].symbols
	}
	return nil
}

// Demand returns the feed's symbols that some subscriber names, and those that only linger. The first
// to be asked for come first.
func (b *Board) Demand(feed string) (named, lingering []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	d := b.demands[feed]
	if d == nil {
		return nil, nil
	}
	d.expire()
	for _, symbol := range slices.SortedFunc(maps.Keys(d.wishes), func(a, b string) int { return cmp.Compare(d.wishes[a].order, d.wishes[b].order) }) {
		if d.wishes[symbol].askers > 0 {
			named = append(named, symbol)
		} else {
			lingering = append(lingering, symbol)
		}
	}
	return named, lingering
}
