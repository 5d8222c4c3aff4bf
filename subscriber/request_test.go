package subscriber

import (
	"encoding/json"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/tickd/tickd/broadcast"
	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/market"
)

const fullRequest = `{"op":" Subscribe","id": 12345678901234567890,"streams":["x:book:A"],"mode":"LATEST",` +
	`"interval_ms":100.0,"depth":5,"resume":{"x:book:A":{"epoch":"ab","seq":0}},"depth ":null}`

var refusedRequests = map[string]string{
	``:                                "bad_request: the request is not JSON",
	`{"op":"subscribe"} {}`:           "bad_request: the request is not JSON (byte 20",
	"\"\xff\"":                        "bad_request: the request is not UTF-8",
	`["x:trades:A"]`:                  "bad_request: a request is one JSON object",
	`null`:                            `bad_request: a request is one JSON object`,
	`{"op":"sub"}`:                    `bad_request: op is "sub"; use "subscribe"`,
	`{"stream":["x:trades:A"]}`:       `bad_request: no field "stream"`,
	`{"streams":"x:trades:A"}`:        `bad_request: streams is "x:trades:A"; it must be a list`,
	`{"depth":0}`:                     "bad_request: depth is 0;",
	`{"interval_ms":2.5}`:             "bad_request: interval_ms is 2.5;",
	`{"interval_ms":"9"}`:             `bad_request: interval_ms is "9";`,
	`{"resume":{"a":{"epoch":"ab"}}}`: "bad_request: resume is",
	`{"resume":{"a":{"seq":-1}}}`:     "bad_request: resume is",
	`{"id":[[[[[[[["\"]]"]]]]]]]]}`:   "limit: the request nests more than 8 deep",
	`{"id":` + strings.Repeat("1", 300) + `}`: "limit: id has 300 bytes",
}

func TestRequestIsReadAsPeopleWriteIt(t *testing.T) {
	var got request
	refusal := got.parse([]byte(fullRequest))
	want := request{op: opSubscribe, Request: broadcast.Request{
		ID: []byte("12345678901234567890"), Streams: []string{book}, Mode: broadcast.Latest,
		Interval: 100 * time.Millisecond, Depth: 5, Resume: map[string]broadcast.Position{book: {Epoch: "ab"}},
	}}
	if refusal != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v and refusal %v, want %+v", got, refusal, want)
	}
}

func TestRefusalSaysWhatIsWrong(t *testing.T) {
	for text, want := range refusedRequests {
		if got := new(request).parse([]byte(text)); got == nil || !strings.HasPrefix(got.Code+": "+got.Message, want) {
			t.Errorf("%s: got %+v, want %s…", text, got, want)
		}
	}
}

// FuzzRequest checks that any request is answered, in valid JSON.
func FuzzRequest(f *testing.F) {
	f.Add(fullRequest)
	f.Add(`{"op":"subscribe","id":{"a":"\ud800"},"streams":["*:*:*","x:trades:b","x:bok:A"],"resume":{"x:book:A":{"epoch":"1","seq":0}}}`)
	f.Add(`{"op":"unsubscribe","streams":["x:*:a"]}`)
	for text := range refusedRequests {
		f.Add(text)
	}
	hub := broadcast.NewHub(broadcast.Options{NewEpoch: func() string { return "1" }})
	hub.Publish(&record.Batch{
		Feed:    &record.Feed{Name: "x", Wildcard: []market.Channel{market.Trades}},
		Records: []record.Record{status(market.Books, market.Waiting)},
	})
	f.Fuzz(func(t *testing.T, text string) {
		outbox := hub.Join(broadcast.JoinOptions{})
		defer outbox.Close()
		var r request
		r.carryOut(outbox, r.parse([]byte(text)))
		parts := outbox.Take(nil, math.MaxInt)
		if reply := appendArray(nil, parts); len(parts) == 0 || !json.Valid(reply) || !utf8.Valid(reply) {
			t.Errorf("reply = %q, want one or more objects of valid JSON", reply)
		}
	})
}

func FuzzMembersAreThoseThatTheStandardLibraryFinds(f *testing.F) {
	for _, rest := range []string{``, ` `, `{}`, ` "`, ` "a`, ` "\`, ` [`, ` {`, ` {"a"`, ` {"a":`, ` -`, ` 1.`, ` n`, ` t`, `,`} {
		f.Add([]byte(fullRequest + rest))
	}
	for _, value := range []string{`01`, `-`, `1.`, `1e`, `[1,]`, `1,`, `"\ud800"`, `1,"\u0069d":2`, `1,"\ud800\u0041":2`} {
		f.Add([]byte(`{"id":` + value + `}`))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		if !utf8.Valid(text) || nestsTooDeeply(text) {
			return
		}
		var want map[string]json.RawMessage
		isObject := json.Unmarshal(text, &want) == nil && want != nil
		if got, err := membersOf(text); isObject != (err == nil) || isObject && !reflect.DeepEqual(got, want) {
			t.Errorf("%s gave %s and %v, want %s", text, got, err, want)
		}
	})
}
