// Package generic makes a venue of any JSON WebSocket feed, from a description of its messages.
package generic

import (
	"encoding/json"
	"fmt"
	"sync"

	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

// Name is that of every venue made here.
const Name = "generic"

// Channels are those that a Spec can describe.
var Channels = append([]market.Channel{market.Trades, market.Quotes, market.Books}, withFields()...)

// made holds each venue under the JSON of its Spec. It grows only when a description is edited.
var made sync.Map

// New returns the venue that spec describes, or else Mistakes. Equal specs give the same pointer,
// which is how a reload knows that a feed has not changed.
func New(spec Spec) (*venue.Venue, error) {
	var mistakes Mistakes
	top := place{mistakes: &mistakes}
	format := compileFormat(top, spec.Format)
	names := compileSpelling(top.in("spelling"), spec.Format.Spelling)
	session := compileSession(top, spec.Session)
	carriers := compileCarriers(top, spec)
	if spec.Session.Requests != nil { // a restored venue has no session
		checkAnswers(top, spec.Session, format)
	}
	if len(mistakes) > 0 {
		return nil, mistakes
	}

	v := &venue.Venue{
		Name:        Name,
		Carriers:    carriers,
		Credentials: session.credentials,
		Canonical:   names.canonical,
		Spell:       names.data.spell,
		Stocks:      names.tickers,
		Limits:      venue.Limits{TopicsPerRequest: max(spec.Session.Batch, 1), PingEvery: spec.Session.PingEvery},
		Rules:       venue.Rules{Unacknowledged: true},
		NewDecoder:  format.newDecoder,
		NewProtocol: func(options venue.Options) venue.Protocol {
			return &protocol{session: session, format: format, names: &names, options: options}
		},
	}
	for _, l := range format.layouts {
		v.Channels = append(v.Channels, l.channel)
	}
	if format.trades != nil {
		v.Rules.TradeIDs = format.trades.ids
	}
	if format.book != nil {
		format.book.describe(v)
	}
	v.Definition, _ = json.Marshal(spec.Format) // strings and numbers always encode
	key, _ := json.Marshal(spec)
	first, _ := made.LoadOrStore(string(key), v)
	return first.(*venue.Venue), nil
}

// Restore returns a venue that decodes like the one whose Definition is given, and sends nothing.
func Restore(definition []byte) (v *venue.Venue, err error) {
	var spec Spec
	if err = json.Unmarshal(definition, &spec.Format); err == nil {
		v, err = New(spec)
	}
	if err != nil {
		return nil, fmt.Errorf("the definition of a generic feed cannot be read: %w", err)
	}
	return v, nil
}
