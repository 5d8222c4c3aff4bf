package validate

import (
	"strings"

	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

// A Cause is a class of reject.
type Cause int

// The causes.
const (
	Unreadable  Cause = iota // the frame could not be parsed
	Impossible               // a field is missing, or its value cannot be true
	NotAskedFor              // the symbol is not in the config
	FailedCheck              // a book broke its venue's rule, or fetched trades do not fit the stream's
	causes
)

// String returns the cause's name in the admin routes and metrics.
func (c Cause) String() string {
	return [causes]string{"unreadable", "impossible", "not_asked_for", "failed_check"}[c]
}

// A Reject is data that was not passed on.
type Reject struct {
	Time  int64
	Cause Cause
	// Stream is empty if it is not known.
	Stream string
	Reason string
	Frame  []byte
	// Binary means that Frame is no text.
	Binary bool
	// Secrets are the feed's, which Reason and Frame may hold.
	Secrets *strings.Replacer
}

func (v *Validator) reject(cause Cause, s *stream, reason string) {
	v.counts.Rejects[cause]++
	reject := Reject{Time: v.now(), Cause: cause, Reason: reason, Frame: v.frame.Data, Binary: v.description.Venue.Binary, Secrets: v.description.Secrets}
	if s != nil {
		reject.Stream = s.String()
	}
	v.report(reject)
}

// possible is the rule for every price and size, and impossibility says which half was broken.
func (v *Validator) possible(price, size market.Decimal) bool {
	return possibleUnder(&v.description.Venue.Rules, price, size)
}

func possibleUnder(rules *venue.Rules, price, size market.Decimal) bool {
	return (price.Sign() > 0 || rules.SignedPrices) && size.Sign() >= 0
}

func impossibility(price, size market.Decimal) string {
	if price.Sign() <= 0 {
		return "price " + price.String() + " is not above 0"
	}
	return "size " + size.String() + " is negative"
}
