package feed

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/glob"
	"github.com/tickd/tickd/market"
)

// A reconciler merges a replay's configured description with those met in its recording.
type reconciler struct {
	configured  *frame.Description
	firstOrigin string
	// The symbols, and the channels at the venue, that have been recorded so far.
	symbols  map[string]bool
	channels map[market.Channel]bool
}

// reconcile returns the configured description, with what the recorded data was checked by, and
// without the streams that have left the recording: nothing would show that their values grew old.
func (r *reconciler) reconcile(recorded *frame.Description) (*frame.Description, error) {
	if recorded.Venue.Name != r.configured.Venue.Name {
		return nil, fmt.Errorf("the recording is of %s, and the feed's venue is %s", recorded.Venue.Name, r.configured.Venue.Name)
	}
	merged := *r.configured
	merged.Depth, merged.MaxLag, merged.Remarks = recorded.Depth, recorded.MaxLag, recorded.Remarks
	merged.Backfill = recorded.Backfill
	if r.firstOrigin = cmp.Or(r.firstOrigin, recorded.Origin); recorded.Origin != r.firstOrigin {
		merged.Origin += recorded.Origin
	}

	symbols, channels := map[string]bool{}, map[market.Channel]bool{}
	for _, topic := range recorded.Topics() {
		symbols[topic.Symbol], channels[topic.Channel] = true, true
	}
	maps.Copy(r.symbols, symbols)
	maps.Copy(r.channels, channels)
	switch {
	case symbols[market.Any]:
	case slices.Contains(merged.Symbols, market.Any):
		merged.Symbols = recorded.Symbols
	default:
		merged.Symbols = slices.DeleteFunc(slices.Clone(merged.Symbols), func(symbol string) bool {
			return (r.symbols[symbol] || r.symbols[market.Any]) && !symbols[symbol]
		})
	}
	if merged.Offer != nil {
		merged.Symbols = withMatches(merged.Symbols, recorded.Symbols, merged.Offer.Globs)
	}
	merged.Channels = slices.DeleteFunc(slices.Clone(merged.Channels), func(channel market.Channel) bool {
		channel = merged.Venue.SourceChannel(channel)
		return r.channels[channel] && !channels[channel]
	})
	return &merged, nil
}

// withMatches adds the recorded symbols that the globs take in. A recording of "*" names none, so all of it plays.
func withMatches(written, recorded, globs []string) []string {
	if slices.Contains(recorded, market.Any) {
		return recorded
	}
	all, have := slices.Clone(written), map[string]bool{}
	for _, symbol := range written {
		have[symbol] = true
	}
	for _, symbol := range recorded {
		if !have[symbol] && glob.MatchSymbol(globs, symbol) {
			all = append(all, symbol)
		}
	}
	return all
}
