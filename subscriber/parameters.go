package subscriber

import (
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/tickd/tickd/internal/suggest"
)

const jsonEncoding, protobufEncoding = "json", "protobuf"

var (
	// streamParameters are those of /v1/stream, of which subscriptionParameters make a request.
	subscriptionParameters = []string{"streams", "mode", "interval_ms", "depth"}
	streamParameters       = slices.Concat(subscriptionParameters, []string{"encoding"})
	// likelyParameters are those that a caller may well expect of any route.
	likelyParameters = append([]string{"resume", "feed", "channel", "symbol", "state", "limit"}, streamParameters...)
	// spanParameters are what other services call from and to. They are too short to be matched loosely.
	spanParameters = strings.Fields("from form to start end since until after before starttime endtime start_time end_time")
)

// misread returns a warning if the query has a parameter that the route does not know, but that
// looks meant for tickd. Any other may be meant for a proxy or a cache, and gets only a header.
func misread(query url.Values, known []string) string {
	meant := url.Values{}
	for name := range query {
		if _, near := suggest.Nearest(name, slices.Values(likelyParameters)); near || slices.Contains(spanParameters, strings.ToLower(name)) {
			meant[name] = nil
		}
	}
	return suggest.Ignored(meant, known...)
}

// warn adds a header for each text that is not empty, in ASCII.
func warn(header http.Header, texts ...string) {
	for _, text := range texts {
		if text != "" {
			quoted := strconv.QuoteToASCII(text)
			header.Add(suggest.WarningHeader, strings.ReplaceAll(quoted[1:len(quoted)-1], `\"`, `"`))
		}
	}
}
