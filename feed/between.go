package feed

import (
	"context"
	"errors"
	"time"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/validate"
	"github.com/tickd/tickd/internal/venue"
)

// pastPageWait outlasts the span of any venue's budget.
const pastPageWait = 2 * time.Minute

// FetchBetween gets a symbol's trades between two, for history. It leaves half of the host's budget to live
// data, and needs no Serve. Its error holds no secret.
func (f *Feed) FetchBetween(ctx context.Context, symbol string, before, after *event.Event) ([]event.Event, error) {
	p := newPager(f)
	defer p.close()
	return validate.FetchBetween(f.settings.Venue, symbol, before, after, func(span venue.Span) ([]byte, error) {
		ctx, cancel := context.WithTimeout(ctx, pastPageWait)
		defer cancel()
		body, err := p.get(ctx, p.request(symbol, span), f.settings.Limits.REST.Count/2)
		if err != nil {
			err = errors.New(f.secrets.clean(err.Error()))
		}
		return body, err
	})
}
