package chaos

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/testkit/daemontest"
	"github.com/tickd/tickd/market"
)

// TestOutagesAreNoticedAndMended reports times, and asserts only that each outage ends.
func TestOutagesAreNoticedAndMended(t *testing.T) {
	longOnly(t)
	t.Parallel()
	const samples, probation = 5, 10 * time.Second
	var feeds []Feed
	for i := range samples {
		for _, dialect := range []*Dialect{Binance, Kraken, Bybit} {
			for _, death := range []string{"closed", "silent"} {
				feeds = append(feeds, Feed{Name: fmt.Sprintf("%s-%s_%d", death, dialect.name, i), Dialect: dialect})
			}
		}
	}
	w := New(t, seed(), feeds...)
	config := ""
	for _, v := range w.venues {
		config += v.config(standing[:1])
	}
	d := daemontest.Start(t, config)
	time.Sleep(probation + 2*time.Second) // the end of a younger connection would count as a failure
	subscriber := d.Subscribe("*:trades:*", "*:book:*")
	for range 2 * len(feeds) {
		subscriber.Until("live")
	}

	died := map[string]time.Time{}
	for i, v := range w.venues {
		delay := time.Duration(i) * 100 * time.Millisecond
		died[v.Name] = time.Now().Add(delay)
		time.AfterFunc(delay, func() { v.locked(v.die) })
	}
	times, noticed := map[string][]time.Duration{}, map[string]time.Time{}
	for left, deadline := 2*len(feeds), time.Now().Add(time.Minute); left > 0; {
		m := subscriber.Next()
		if time.Now().After(deadline) {
			t.Fatalf("%d streams have not been stale and then live, want 0", left)
		}
		name, rest, _ := strings.Cut(m.Stream, ":")
		kind, _, _ := strings.Cut(name, "_")
		channel, _, _ := strings.Cut(rest, ":")
		note := func(what string, since time.Time) {
			times[kind+", "+what] = append(times[kind+", "+what], time.Since(since))
		}
		switch at, stale := noticed[m.Stream]; {
		case m.State == market.Stale && !stale:
			if noticed[m.Stream] = time.Now(); channel == string(trades) {
				note("death to stale", died[name])
			}
		case m.State == market.Live && stale:
			note("stale to live "+channel, at)
			left--
		}
	}
	report := "least, median and most, with default settings:\n"
	for _, name := range slices.Sorted(maps.Keys(times)) {
		report += fmt.Sprintf("%-40s %s\n", name, spread(times[name]))
	}
	t.Log(report)
}

// spread gives the least, the median and the most.
func spread(times []time.Duration) string {
	if slices.Sort(times); len(times) == 0 {
		return "-"
	}
	return fmt.Sprintf("%9.1f %9.1f %9.1f ms", 1e3*times[0].Seconds(), 1e3*times[len(times)/2].Seconds(), 1e3*times[len(times)-1].Seconds())
}

// die ends the venue's connections in the way that its name says.
func (v *Venue) die() {
	for _, l := range v.lines {
		if strings.HasPrefix(v.Name, "silent") {
			l.stall("connection silent", time.Hour)
		} else {
			l.drop()
		}
	}
}
