package feed

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/transport"
	"github.com/tickd/tickd/internal/transport/budget"
	"github.com/tickd/tickd/internal/transport/rest"
	"github.com/tickd/tickd/internal/venue"
)

const (
	concurrentPages = 8
	// booksShare is the part of a host's budget that pages leave for snapshots yet to be asked for: one in so many.
	booksShare = 4
)

// A pager gets pages of past trades. They belong to no connection, and take only what books leave of the budget.
type pager struct {
	feed    *Feed
	site    string
	host    *budget.Share
	client  *rest.Client
	slots   chan struct{}
	failing atomic.Bool
}

// A hopeless error is one that asking again at once would not mend.
type hopeless struct{ error }

func newPager(f *Feed) *pager {
	return &pager{
		feed: f, site: strings.TrimSuffix(f.settings.RESTURL, "/"), host: f.budgets.Join(f.settings.RESTURL, f.settings.Limits),
		client: rest.NewClient(f.network, concurrentPages), slots: make(chan struct{}, concurrentPages),
	}
}

func (p *pager) close() {
	p.host.Leave()
	p.client.Close()
}

// deliver makes one request, and tells the pipeline what came of it. The validator decides what follows.
func (p *pager) deliver(ctx context.Context, demand frame.Demand) {
	f, fetch := p.feed, demand.Fetch
	inTime, cancel := context.WithDeadline(ctx, time.Unix(0, demand.Until))
	defer cancel()
	select {
	case p.slots <- struct{}{}: // held until the reply is queued, which bounds the memory that replies take
		defer func() { <-p.slots }()
	case <-inTime.Done():
		return
	}
	request := p.request(fetch.Topic.Symbol, fetch.Span)
	reserve := 0
	if f.settings.Venue.Rules.RESTSnapshots {
		reserve = f.settings.Limits.REST.Count / booksShare
	}
	body, err := p.get(inTime, request, reserve)
	if err == nil {
		p.failing.Store(false)
		detail := &frame.Detail{URL: f.secrets.publicURL(p.site) + request.Path, Fetch: fetch}
		_, _ = f.pipe.Put(ctx, frame.Frame{Kind: frame.Reply, Time: time.Now().UnixNano(), Data: body, Detail: detail}) // fails only as the feed stops
		return
	} else if ctx.Err() != nil {
		return
	}

	detail := frame.Detail{Fetch: fetch, Reason: f.secrets.clean(cannotFetch(fetch, err.Error()))}
	if _, final := errors.AsType[hopeless](err); final || inTime.Err() != nil {
		detail.Topics = []venue.Topic{fetch.Topic}
	}
	if !p.failing.Swap(true) {
		f.log.Warn().Str("reason", detail.Reason).Msg("missed trades cannot be fetched")
	}
	f.locked(func() { f.health.noteError(detail.Reason) })
	f.report(frame.FetchFailed, 0, detail)
}

func (p *pager) request(symbol string, span venue.Span) venue.Request {
	settings := &p.feed.settings
	return settings.Venue.TradePages.Request(settings.URLs[0], settings.Venue.Spell(symbol), span)
}

// get leaves reserve of the budget unspent.
func (p *pager) get(ctx context.Context, request venue.Request, reserve int) ([]byte, error) {
	if err := p.host.WaitSpare(ctx, request.Weight, reserve); err != nil {
		if _, held := p.host.Held(); held != "" {
			err = errors.New(held)
		}
		return nil, hopeless{err}
	}
	body, err := p.client.Get(ctx, p.site+request.Path)
	refused, ok := errors.AsType[*transport.StatusError](err)
	if !ok {
		return body, err
	}
	err = errors.New(p.feed.holdUnlessPath(p.host, refused))
	if status := refused.Reply.StatusCode; status < http.StatusInternalServerError && status != http.StatusTooManyRequests {
		return nil, hopeless{err}
	}
	return nil, err
}
