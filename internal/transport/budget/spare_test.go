package budget

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tickd/tickd/internal/venue"
)

func TestSpareRequestsLeaveRoomForClaimsAndTheReserve(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hosts, limits := NewHosts(), venue.Limits{REST: venue.Rate{Count: 100, Per: time.Minute}}
		books, trades := hosts.Join("http://a.test", limits), hosts.Join("http://a.test", limits)
		spend := func() (n int, err error) {
			ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
			defer cancel()
			for ; err == nil; n++ {
				err = trades.WaitSpare(ctx, 10, 20)
			}
			return n - 1, err
		}
		for _, c := range []struct{ claimed, want int }{{500, 0}, {50, 3}} {
			release := books.Claim(c.claimed)
			if got, _ := spend(); got != c.want {
				t.Errorf("requests beside a claim of %d = %d, want %d", c.claimed, got, c.want)
			}
			release()
		}
		began := time.Now()
		if got, err := spend(); got != 5 || !errors.Is(err, ErrSpent) || time.Since(began) > 0 {
			t.Errorf("then came %d requests and %v after %v, want 5 and %v at once", got, err, time.Since(began), ErrSpent)
		}
		if delay := books.Take(REST, 20); delay != 0 {
			t.Errorf("the reserve is free after %v, want at once", delay)
		}
	})
}
