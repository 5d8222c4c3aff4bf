package chaos

import (
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// A reading is a client of one quote stream, on fake time.
type reading struct {
	*client
	view *view
}

func newReading() reading {
	venue := &Venue{Feed: Feed{Name: "x", Dialect: Binance, MaxLag: maxLag}, world: new(World)}
	v := &view{venue: venue, listing: newListing(1, "x", spare), channel: quotes}
	v.state, v.number = "live", v.listing.newest(quotes)
	return reading{&client{views: map[string]*view{"": v}, lastMessage: time.Now()}, v}
}

// wait reads an empty socket for the span, in reads that each take so long.
func (r reading) wait(span, each time.Duration) {
	for range span / each {
		began := time.Now()
		time.Sleep(each)
		r.watch.add(began, time.Now())
	}
}

// message brings the next quotes, if any.
func (r reading) message(quoteCount int) error {
	for range quoteCount {
		r.view.number++
		r.view.give()
		r.view.newest = r.view.listing.time(quotes, r.view.number)
	}
	return r.checkAges()
}

func TestAgeCountsOnlyWhatTickdCouldHaveHelped(t *testing.T) {
	const given, held = "was given as fit to act on", "is still live"
	for _, c := range []struct {
		name, breach string
		// then follows two moves of the market.
		then func(reading) error
	}{
		{"LateWithinTheSlack", "", func(r reading) error {
			r.wait(maxLag+ageSlack, lapSpan)
			return errors.Join(r.message(0), r.message(1))
		}},
		{"Late", given, func(r reading) error {
			r.wait(tooLate, lapSpan)
			return errors.Join(r.message(0), r.message(1))
		}},
		{"LateBesideANewValue", given, func(r reading) error {
			r.wait(tooLate, lapSpan)
			r.view.listing.advance(quotes)
			return r.message(3)
		}},
		{"PausedBeforeTheWrite", "", func(r reading) error {
			r.wait(tooLate, lapSpan)
			return r.message(1)
		}},
		{"ClientNotReading", "", func(r reading) error {
			time.Sleep(time.Minute)
			return errors.Join(r.message(0), r.message(1))
		}},
		{"ClientStarvedInItsReads", "", func(r reading) error {
			r.wait(10*time.Second, time.Second)
			return errors.Join(r.message(0), r.message(1))
		}},
		{"HeldWhileTickdTalks", held, func(r reading) (err error) {
			for range 10 {
				r.wait(tooLate/10, lapSpan)
				err = r.message(0)
			}
			return err
		}},
		{"HeldThroughAPause", "", func(r reading) error {
			r.wait(10*time.Second, lapSpan)
			return errors.Join(r.message(0), r.message(0), r.message(0))
		}},
		{"CurrentHoweverOld", "", func(r reading) error {
			r.view.number++
			r.wait(tooLate, lapSpan)
			return errors.Join(r.message(0), r.message(1))
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newReading()
				r.view.listing.advance(quotes)
				r.view.listing.advance(quotes)
				if err := c.then(r); (err == nil) != (c.breach == "") || err != nil && !strings.Contains(err.Error(), c.breach) {
					t.Errorf("breach = %v, want %q", err, c.breach)
				}
			})
		})
	}
}
