package config

import (
	"time"

	"github.com/tickd/tickd/feed"
	"github.com/tickd/tickd/internal/venue"
)

const defaultMaxLag = 10 * time.Second

func readWatchdogs(t *feedTable, f *Feed) {
	redialAfter := 5 * time.Minute
	if t.venue.Stocks {
		redialAfter = 0 // a closed market is silent all night
	}
	f.Timeout = t.duration("timeout", 15*time.Second)
	f.QuietAfter = t.durationOrOff("quiet_after", time.Minute)
	f.RedialAfter = t.durationOrOff("redial_after", redialAfter)
	f.MaxLag = t.durationOrOff("max_lag", defaultMaxLag)
	f.Backfill = t.durationOrOff("backfill", 3*time.Second)
	f.Limits.MaxAge = t.durationOrOff("max_age", f.Limits.MaxAge)
}

func readRetries(t *feedTable, f *Feed) {
	breaker := t.section("breaker")
	f.Breaker = feed.Breaker{
		Failures:  breaker.integer("failures", 5, 1, 1_000_000),
		OpenFor:   breaker.duration("open_for", 30*time.Second),
		Probation: breaker.durationOrOff("probation", 10*time.Second),
	}

	// A bound that is left out gives way to the one that is written.
	backoff := t.section("backoff")
	least, most := backoff.duration("min", 0), backoff.duration("max", 0)
	if most == 0 {
		most = max(30*time.Second, least)
	}
	if least == 0 {
		least = min(250*time.Millisecond, most)
	}
	if least > most {
		backoff.invalid(backoff.line("min"), "min is longer than max; swap them, or raise max")
	}
	f.Backoff = feed.Backoff{Min: least, Max: most}
}

func readBudget(t *feedTable, f *Feed) {
	budget := t.section("budget")
	f.Limits.Dials = budget.rate("dials", f.Limits.Dials)
	f.Limits.REST = budget.rate("rest", f.Limits.REST)
	f.Limits.Requests = budget.rate("requests", f.Limits.Requests)
	if budget.has("requests") {
		f.Limits.ConnectionRequests, f.Limits.Messages = nil, venue.Rate{}
	}
}
