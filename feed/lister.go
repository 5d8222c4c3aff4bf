package feed

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/tickd/tickd/internal/instrument"
	"github.com/tickd/tickd/internal/transport"
	"github.com/tickd/tickd/internal/transport/budget"
	"github.com/tickd/tickd/internal/transport/rest"
	"github.com/tickd/tickd/internal/venue"
)

const (
	// listDelay lets a feed that does not need its list dial, and fetch its first snapshots, before it.
	listDelay = time.Second
	// firstListRetry doubles, up to list_every, while a feed that needs its list cannot get it.
	firstListRetry = time.Second
	// listAgain is the first pause after any other failure, and that before a missing symbol is confirmed.
	listAgain = time.Minute
)

var errNoList = &venue.NotOffered{Reason: "HTTP 404: the host has no such list"}

// FetchList gets the venue's instruments once, within the host's budget. Its error holds no secret.
func (f *Feed) FetchList(ctx context.Context) (*instrument.List, error) {
	var settings Options
	f.locked(func() { settings = f.roster.settings })
	site := strings.TrimSuffix(settings.Listing.URL, "/")
	host, client := f.budgets.Join(site, settings.Limits), rest.NewClient(f.network, 1)
	defer host.Leave()
	defer client.Close()
	list, err := settings.Venue.ReadList(settings.ListOptions(), func(request venue.Request) ([]byte, error) {
		if err := host.Wait(ctx, budget.REST, request.Weight); err != nil {
			return nil, err
		}
		body, err := client.Send(ctx, site, request)
		switch refused, ok := errors.AsType[*transport.StatusError](err); {
		case !ok:
			return body, err
		case refused.Reply.StatusCode == http.StatusNotFound:
			return nil, errNoList
		default:
			return nil, errors.New(f.holdUnlessPath(host, refused))
		}
	})
	if err != nil && !errors.Is(err, errNoList) {
		err = errors.New(f.secrets.clean(err.Error()))
	}
	return list, err
}

// keepListed fetches the list now and then, and posts it on the board, until ctx ends.
func (r *run) keepListed(ctx context.Context) {
	f := r.feed
	var merger instrument.Merger
	var urgent bool
	f.locked(func() { urgent = r.dialsByList || f.roster.settings.Listing.Picks() || f.settings.Venue.Simulated })
	if f.awaitDialling(ctx); !urgent {
		select {
		case <-time.After(min(listDelay, f.settings.Listing.Every)):
		case <-f.listAgain:
		case <-ctx.Done():
			return
		}
	}
	for failures := 0; ; {
		var settings Options
		f.locked(func() { settings = f.roster.settings })
		var due <-chan time.Time
		if listing := &settings.Listing; listing.Every > 0 {
			fresh, err := f.FetchList(ctx)
			if ctx.Err() != nil {
				return
			}
			err = f.postList(&settings, &merger, fresh, err)
			f.reviewRoster()
			r.listTried.pass()
			if failures++; err == nil {
				failures = 0
			}
			pause := listing.pauseAfter(failures, merger.Unsure())
			f.noteList(err, failures, pause)
			due = time.After(pause)
		}
		select {
		case <-due:
		case <-f.listAgain:
		case <-ctx.Done():
			return
		}
	}
}

// postList puts the outcome of a fetch on the board, and returns what is wrong with it.
func (f *Feed) postList(settings *Options, merger *instrument.Merger, fresh *instrument.List, err error) error {
	known := settings.postedList(f.board)
	if err != nil {
		if known == nil {
			f.board.Post(settings.Name, instrument.Posting{Failure: "cannot get the list of instruments: " + err.Error()})
		}
		if errors.Is(err, errNoList) && known == nil && !settings.Listing.Picks() {
			return nil // a rest_url may be a proxy for snapshots alone
		}
		return err
	}
	if !settings.Venue.Simulated { // whose list shrinks with the config
		fresh, err = merger.Merge(known, fresh, time.Now())
	}
	if known == nil || known.Digest != fresh.Digest {
		f.board.Post(settings.Name, instrument.Posting{List: fresh, Market: settings.listedMarket()})
	}
	if err == nil {
		f.locked(func() { f.listHealth.FetchedAt = time.Now().UTC() })
	}
	return err
}

func (l *Listing) pauseAfter(failures int, unsure bool) time.Duration {
	first := listAgain
	switch {
	case failures == 0 && !unsure:
		return l.Every
	case failures > 0 && l.Picks():
		first = firstListRetry
	}
	return min(l.Every, first<<min(max(failures, 1)-1, 20))
}

func (f *Feed) noteList(err error, failures int, pause time.Duration) {
	var recovered bool
	f.locked(func() {
		h := &f.listHealth
		recovered, h.NextAttempt = err == nil && h.Error != "", time.Now().Add(pause)
		if err == nil {
			h.Error, h.FailingSince = "", time.Time{}
			return
		}
		if h.Error = fmt.Sprint(err); h.FailingSince.IsZero() {
			h.FailingSince = time.Now().UTC()
		}
	})
	if failures == 1 {
		f.log.Warn().Err(err).Msg("the venue's list of instruments cannot be used; no symbol is removed")
	} else if recovered {
		f.log.Info().Msg("the venue's list of instruments is sound again")
	}
}
