package feed

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/instrument"
	"github.com/tickd/tickd/internal/venue"
)

// listAt gives the venue a list of A and B, in two pages, and returns when each was asked for. interfere
// may answer the nth request itself.
func (r *rig) listAt(interfere func(n int, w http.ResponseWriter) bool) (times func() string) {
	var mu sync.Mutex
	var asked []time.Duration
	r.settings.Listing.URL, r.settings.Listing.Every = r.settings.RESTURL, 10*time.Minute
	r.settings.Venue.Canonical = func(typed string) (string, error) { return typed, nil }
	r.settings.Venue.List = func(_ venue.ListOptions, get venue.Get) (all []instrument.Instrument, err error) {
		for _, page := range []string{`"A"`, `"B"`} {
			var symbol string
			if err := get(venue.Request{Path: "/instruments", Body: page, Weight: 1}, &symbol); err != nil {
				return nil, err
			}
			all = append(all, instrument.Instrument{Symbol: symbol, VenueSymbol: symbol, Trading: true})
		}
		return all, nil
	}
	r.venue.HandleList(func(w http.ResponseWriter, request *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		if asked = append(asked, time.Since(r.began)); request.Method == http.MethodPost && (interfere == nil || !interfere(len(asked), w)) {
			_, _ = io.Copy(w, request.Body)
		}
	})
	return func() string {
		mu.Lock()
		defer mu.Unlock()
		return fmt.Sprint(asked)
	}
}

func (r *rig) expectSymbols(when, want string) {
	r.t.Helper()
	described := r.all(frame.Described)
	if got := strings.Join(described[len(described)-1].Description.Symbols, " "); got != want {
		r.t.Errorf("%s the symbols are %q, want %q", when, got, want)
	}
}

func TestListKeepsToTheBudgetAndBacksOff(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		r.settings.Symbols, r.settings.Listing.Globs = nil, []string{"*"}
		r.settings.Limits.REST = venue.Rate{Count: 1, Per: 500 * time.Millisecond}
		times := r.listAt(func(n int, w http.ResponseWriter) bool {
			w.Header().Set("Retry-After", "30")
			status := map[int]int{1: http.StatusBadGateway, 3: http.StatusForbidden, 4: http.StatusTooManyRequests}[n]
			if status != 0 {
				w.WriteHeader(status)
			}
			return status != 0
		})
		r.start()
		r.pass(33 * time.Second)
		r.expectSymbols("with only a page of the list,", "")
		r.pass(11 * time.Minute)
		r.expectSymbols("with the list,", "A B")
		if got, want := times(), "[0s 1s 1.5s 3.5s 33.5s 34s 10m34s 10m34.5s]"; got != want {
			t.Errorf("pages were asked for at %s, want %s", got, want)
		}
	})
}

func TestSymbolOnDemandRunsUntilAMinuteAfterItsLastSubscriber(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		r.settings.Listing.OnDemand = 1
		r.listAt(nil)
		r.start()
		r.feed.board.Ask("test", instrument.Local, []string{"unlisted", "A", "B"})
		r.pass(2 * time.Minute)
		r.expectSymbols("while B is named,", "A B")
		r.feed.board.Ask("test", instrument.Local, nil)
		r.pass(59 * time.Second)
		r.expectSymbols("after 59 s,", "A B")
		r.pass(2 * time.Second)
		r.expectSymbols("after 61 s,", "A")
		if got := r.venue.Dials(); got != 1 {
			t.Errorf("the venue was dialled %d times, want 1", got)
		}
	})
}
