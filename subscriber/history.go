package subscriber

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/tickd/tickd/broadcast"
	"github.com/tickd/tickd/internal/access"
	"github.com/tickd/tickd/internal/channel"
	"github.com/tickd/tickd/internal/history"
	"github.com/tickd/tickd/internal/recording"
)

// How many objects a page of history has.
const defaultPage, maxPage = 1000, 10_000

var historyParameters = []string{"stream", "from", "to", "limit", "cursor"}

// WithHistory serves /v1/history from the hub's archive. It is called before any request.
func (s *Server) WithHistory(archive *history.Archive) *Server {
	s.archive = archive
	return s
}

func (s *Server) serveHistory(w http.ResponseWriter, r *http.Request, grant *access.Grant) {
	if s.archive == nil {
		http.NotFound(w, r)
		return
	}
	var page history.Page
	query, refusal := parseQuery(r.URL.RawQuery)
	if refusal == nil {
		var err error
		if page, refusal, err = s.readHistory(r, query, grant); err != nil {
			unavailable(w, "history cannot be read now; /v1/problems on the admin listener says why, if it lasts")
			s.log.Debug().Err(err).Msg("history cannot be read")
			return
		}
	}
	answer := broadcast.Answer{Objects: page.Objects}
	if refusal != nil {
		answer.Refusals = append(answer.Refusals, refusal)
	}
	if page.Next != nil {
		w.Header().Set("Link", nextLink(r, *page.Next))
	}
	writeAnswer(w, answer, query, historyParameters...)
}

func (s *Server) readHistory(r *http.Request, query url.Values, grant *access.Grant) (page history.Page, _ *broadcast.Refusal, err error) {
	q, refusal := parseHistoryQuery(query)
	if refusal != nil {
		return page, refusal, nil
	}
	text := query.Get("stream")
	id, feed, refusal := s.hub.Identify(text, grant.Scope)
	if refusal != nil {
		found := false
		if refusal.Code == broadcast.UnknownStream {
			id, found, err = s.archive.Former(r.Context(), text, grant.Scope)
		}
		if !found {
			return page, refusal, err
		}
	}
	if c := channel.Named(id.Channel); grant.LatestOnly && (c == nil || c.Interval == 0) {
		refusal = broadcast.Refusef(broadcast.Forbidden, `the token allows only mode "latest", and so only the history of candles`)
	} else if why := s.archive.Keeps(&feed, id); why != nil {
		refusal = badRequest("%s has no history: %v", id, why)
	} else {
		page, err = s.archive.Read(r.Context(), &feed, id, q)
		return page, nil, err
	}
	refusal.Streams = []string{text}
	return page, refusal, nil
}

func parseHistoryQuery(query url.Values) (q history.Query, _ *broadcast.Refusal) {
	for _, name := range historyParameters {
		if len(query[name]) > 1 {
			return q, badRequest("%s is given %d times; give it once", name, len(query[name]))
		}
	}
	var badFrom, badTo, badLimit error
	get := func(name string) string { return strings.TrimSpace(query.Get(name)) }
	q.From, badFrom = parseBound("from", get("from"))
	q.To, badTo = parseBound("to", get("to"))
	q.Limit, badLimit = strconv.Atoi(cmp.Or(get("limit"), strconv.Itoa(defaultPage)))
	cursor, goodCursor := history.ParseCursor(get("cursor"))
	switch {
	case get("stream") == "":
		return q, badRequest("name one stream, as in /v1/history?stream=binance:candles-1m:BTC-USDT")
	case badFrom != nil || badTo != nil:
		return q, badRequest("%v", cmp.Or(badFrom, badTo))
	case q.To != 0 && q.From > q.To:
		return q, badRequest("from is after to")
	case q.Limit > maxPage:
		return q, broadcast.Refusef(broadcast.Limit, "limit must be from 1 to %d; the Link header leads to the rest", maxPage)
	case badLimit != nil || q.Limit < 1:
		return q, badRequest("limit is %.40q; write a whole number from 1 to %d", get("limit"), maxPage)
	case goodCursor:
		q.Cursor = &cursor
	case get("cursor") != "":
		return q, badRequest("cursor is not one of tickd's; follow the Link header as it is")
	}
	return q, nil
}

// parseBound returns 0 for an end that is left open.
func parseBound(name, text string) (int64, error) {
	if text == "" {
		return 0, nil
	}
	at, err := recording.ParseTime(text)
	if space := strings.LastIndexByte(text, ' '); err != nil && space >= 0 { // a URL turns an offset's + into a space
		at, err = recording.ParseTime(text[:space] + "+" + text[space+1:])
	}
	if err != nil {
		return 0, fmt.Errorf("%s is %.40q; %w", name, text, err)
	}
	return at, nil
}

// nextLink repeats the request with another cursor. It names no host, which a proxy may have changed.
func nextLink(r *http.Request, cursor history.Position) string {
	query := r.URL.Query()
	query.Set("cursor", cursor.String())
	path := r.URL.EscapedPath()
	if asked, err := url.ParseRequestURI(r.RequestURI); err == nil {
		path = asked.EscapedPath() // with the admin listener's prefix
	}
	return fmt.Sprintf(`<%s?%s>; rel="next"`, path, query.Encode())
}
