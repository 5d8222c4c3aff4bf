package subscriber

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tickd/tickd/broadcast"
	"github.com/tickd/tickd/internal/access"
	"github.com/tickd/tickd/internal/instrument"
	"github.com/tickd/tickd/internal/suggest"
	"github.com/tickd/tickd/internal/yield"
)

// firstListWait is how long a request waits for a feed that has only just asked for its list.
const firstListWait = 3 * time.Second

// serveInstruments lists what the token could subscribe to: at one feed, or at all that have a list.
func (s *Server) serveInstruments(w http.ResponseWriter, r *http.Request, grant *access.Grant) {
	query, refusal := parseQuery(r.URL.RawQuery)
	ctx, cancel := context.WithTimeout(r.Context(), firstListWait)
	defer cancel()
	status, board := http.StatusBadRequest, s.hub.Lists()
	feeds := slices.DeleteFunc(board.Feeds(), func(feed string) bool { return !grant.Scope.HoldsSomeOf(feed) })
	if feed := strings.ToLower(strings.TrimSpace(query.Get("feed"))); feed != "" && refusal == nil {
		status, refusal = checkListed(ctx, board, feed, feeds, grant.Scope)
		feeds = []string{feed}
	}
	if refusal != nil {
		if status == http.StatusServiceUnavailable {
			unavailable(w, refusal.Message)
		} else {
			writeArray(w, status, [][]byte{refusal.Encode(nil)})
		}
		return
	}
	var objects [][]byte
	for _, feed := range feeds {
		posting, _ := awaitList(ctx, board, feed)
		list := posting.List
		if list == nil {
			continue
		}
		allowed := grant.Scope.SymbolsOf(feed)
		for _, listed := range yield.All(list.All) {
			if allowed(listed.Symbol) {
				object, _ := json.Marshal(instrument.Entry{Feed: feed, Instrument: listed}) // it holds nothing that cannot be encoded
				objects = append(objects, object)
			}
		}
	}
	writeAnswer(w, broadcast.Answer{Objects: objects}, query, "feed")
}

// checkListed says why the feed's list cannot be given, if it cannot. visible are the feeds that the token may know of.
func checkListed(ctx context.Context, board *instrument.Board, feed string, visible []string, scope access.Scope) (int, *broadcast.Refusal) {
	if !scope.HoldsSomeOf(feed) {
		return http.StatusForbidden, broadcast.Refusef(broadcast.Forbidden, "the token allows no stream of the feed %.64q", feed)
	}
	switch posting, found := awaitList(ctx, board, feed); {
	case posting.List != nil:
		return http.StatusOK, nil
	case !found:
		hint := "leave feed out for those of all feeds"
		if meant, near := suggest.Nearest(feed, slices.Values(visible)); near {
			hint = "did you mean " + meant + "?"
		}
		return http.StatusNotFound, broadcast.Refusef(broadcast.UnknownStream, "no feed %.64q; %s", feed, hint)
	case posting.Never:
		return http.StatusNotFound, broadcast.Refusef(broadcast.UnknownStream, "the feed %s has no list of instruments: %s", feed, posting.Failure)
	default:
		return http.StatusServiceUnavailable, &broadcast.Refusal{Message: cmp.Or(posting.Failure, "the feed's list of instruments has not come yet")}
	}
}

// awaitList returns the feed's posting once its first list is no longer on the way, or ctx has ended.
func awaitList(ctx context.Context, board *instrument.Board, feed string) (instrument.Posting, bool) {
	for {
		changed := board.Changed()
		if posting, found := board.Posting(feed); !found || posting != (instrument.Posting{}) || ctx.Err() != nil {
			return posting, found
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}
