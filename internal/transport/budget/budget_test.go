package budget

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tickd/tickd/internal/venue"
)

func dials(count int) venue.Limits {
	return venue.Limits{Dials: venue.Rate{Count: count, Per: time.Minute}}
}

func TestNoSpanHoldsMoreThanItsRateAndNoWaitIsTooLong(t *testing.T) {
	rates := []venue.Rate{{Count: 10, Per: time.Second}, {Count: 100, Per: time.Minute}}
	type purchase struct {
		at     time.Time
		weight int
	}
	var history []purchase
	allowed := func(now time.Time, weight int) bool {
		for _, rate := range rates {
			sum := weight
			for _, p := range history {
				if now.Sub(p.at) < rate.Per {
					sum += p.weight
				}
			}
			if sum > rate.Count {
				return false
			}
		}
		return true
	}

	var window Window
	random, now := rand.New(rand.NewPCG(1, 2)), time.Unix(0, 0)
	for i := range 500 {
		now = now.Add(time.Duration(random.IntN(500)) * time.Millisecond)
		weight := 1 + random.IntN(6)
		delay := window.Delay(now, weight, rates...)
		now = now.Add(delay)
		if !allowed(now, weight) || delay > 0 && allowed(now.Add(-1), weight) {
			t.Fatalf("purchase %d: got a delay of %v, want the shortest that keeps within %v", i, delay, rates)
		}
		window.Spend(now, weight)
		history = append(history, purchase{now, weight})
	}
}

func TestAWeightAboveTheWholeRateWaitsForAnEmptySpan(t *testing.T) {
	var window Window
	rate, now := venue.Rate{Count: 10, Per: time.Minute}, time.Unix(0, 0)
	for _, want := range []time.Duration{0, time.Minute} {
		if got := window.Delay(now, 250, rate); got != want {
			t.Errorf("delay = %v, want %v", got, want)
		}
		window.Spend(now, 250)
	}
}

func TestABudgetBelongsToAHostAndPort(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hosts := NewHosts()
		first := hosts.Join("wss://venue.invalid/a", dials(1))
		first.Take(Dials, 1)
		first.Leave()
		for url, want := range map[string]time.Duration{
			"https://me@VENUE.invalid:443/b?c": time.Minute,
			"wss://venue.invalid:9443":         0,
			"ws://venue.invalid":               0,
			"wss://other.invalid":              0,
		} {
			if got := hosts.Join(url, dials(1)).Take(Dials, 1); got != want {
				t.Errorf("delay at %s = %v, want %v", url, got, want)
			}
		}
	})
}

func TestTheStricterLimitHoldsUntilItsFeedLeaves(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hosts, began := NewHosts(), time.Now()
		strict, lax := hosts.Join("ws://venue.invalid", dials(1)), hosts.Join("ws://venue.invalid", dials(5))
		lax.Take(Dials, 1)
		time.AfterFunc(time.Second, strict.Leave)
		if err := lax.Wait(t.Context(), Dials, 1); err != nil || time.Since(began) != time.Second {
			t.Errorf("Wait = %v after %v, want nil after 1s", err, time.Since(began))
		}
	})
}

func TestAWaitEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		share, began := NewHosts().Join("ws://venue.invalid", dials(1)), time.Now()
		share.Take(Dials, 1)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if err := share.Wait(ctx, Dials, 1); !errors.Is(err, context.DeadlineExceeded) || time.Since(began) != time.Second {
			t.Errorf("Wait = %v after %v, want the context's error after 1s", err, time.Since(began))
		}
	})
}

func TestARefusalHoldsDialsAndRESTForAsLongAsItAsks(t *testing.T) {
	for _, test := range []struct {
		status     int
		retryAfter string
		want       time.Duration
	}{
		{429, "5", 5 * time.Second},
		{429, "Sat, 01 Jan 2000 00:02:00 GMT", 2 * time.Minute}, // fake time starts at midnight
		{429, "Fri, 31 Dec 1999 00:00:00 GMT", 0},
		{429, "", throttledHold},
		{429, "-1", throttledHold},
		{418, "", bannedHold},
		{418, "99999999999999", longestHold},
		{403, "", throttledHold},
		{403, "9", 9 * time.Second},
		{451, "", throttledHold},
		{503, "7", 7 * time.Second},
		{503, "", 0},
		{500, "7", 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			share := NewHosts().Join("ws://venue.invalid", venue.Limits{})
			share.Obey(&http.Response{StatusCode: test.status, Header: http.Header{"Retry-After": {test.retryAfter}}}, "why")
			held, _ := share.Held()
			got := [...]time.Duration{held, share.Take(Dials, 1), share.Take(REST, 1), share.Take(Requests, 1)}
			if want := [...]time.Duration{test.want, test.want, test.want, 0}; got != want {
				t.Errorf("%d with Retry-After %q: hold, dial, REST and request delays = %v, want %v", test.status, test.retryAfter, got, want)
			}
		})
	}
}
