package subscriber

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-faster/jx"

	"github.com/tickd/tickd/broadcast"
	"github.com/tickd/tickd/internal/yield"
)

const (
	opSubscribe   = "subscribe"
	opUnsubscribe = "unsubscribe"
	opPing        = "ping"

	example = `{"op":"subscribe","streams":["binance:trades:BTC-USDT"]}`
)

// A request is one message from a client. Its ID is set even if it is refused, where possible.
type request struct {
	op string
	// warning tells of a part of it that has no effect.
	warning string
	broadcast.Request
}

func badRequest(format string, args ...any) *broadcast.Refusal {
	return broadcast.Refusef(broadcast.BadRequest, format, args...)
}

// carryOut acts on the request, or answers with the refusal that reading it gave.
func (r *request) carryOut(outbox *broadcast.Outbox, refusal *broadcast.Refusal) {
	if r.warning != "" {
		defer outbox.Warn(r.warning) // a client may take the first object for the answer
	}
	switch {
	case refusal != nil:
		outbox.Refuse(r.ID, refusal)
	case r.op == opSubscribe:
		outbox.Subscribe(r.Request)
	case r.op == opUnsubscribe:
		outbox.Unsubscribe(r.Request)
	case r.op == opPing:
		outbox.Ping(r.ID)
	}
}

func (r *request) parse(text []byte) *broadcast.Refusal {
	var pacer yield.Pacer
	defer pacer.Step()
	if pacer.Step(); !utf8.Valid(text) {
		return badRequest("the request is not UTF-8")
	}
	if nestsTooDeeply(text) {
		return broadcast.Refusef(broadcast.Limit, "the request nests more than %d deep", maxNesting)
	}
	fields, err := membersOf(text)
	if err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(struct{}))); ok {
			return badRequest("the request is not JSON (byte %d: %v); write one like %s", syntax.Offset, syntax, example)
		}
		return badRequest("a request is one JSON object, like %s", example)
	}
	maps.DeleteFunc(fields, func(_ string, value json.RawMessage) bool { return string(value) == "null" })
	if refusal := r.setID(fields["id"]); refusal != nil {
		return refusal
	}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		pacer.Step()
		if refusal := r.set(key, fields[key]); refusal != nil {
			return refusal
		}
	}
	if r.op != opSubscribe && r.op != opUnsubscribe && r.op != opPing {
		return badRequest("op is %.40q; use %q, %q or %q", r.op, opSubscribe, opUnsubscribe, opPing)
	}
	return nil
}

// membersOf is many times quicker than encoding/json, which would hold a core for a large request.
func membersOf(object []byte) (map[string]json.RawMessage, error) {
	var pacer yield.Pacer
	members, d := map[string]json.RawMessage{}, jx.DecodeBytes(object)
	err := d.Obj(func(d *jx.Decoder, key string) error {
		pacer.Step()
		value, err := d.Raw()
		members[key] = bytes.TrimSpace(value)
		return err
	})
	// Next is Invalid for a stray byte too, and Skip meets the end within an unfinished value too.
	if err == nil && (d.Next() != jx.Invalid || !errors.Is(d.Skip(), io.EOF)) {
		err = errors.New("something follows the object")
	}
	return members, err
}

func (r *request) setStreams(list json.RawMessage) error {
	var pacer yield.Pacer
	return jx.DecodeBytes(list).Arr(func(d *jx.Decoder) error {
		if len(r.Streams)%256 == 0 {
			pacer.Step()
		}
		name, err := d.Str()
		r.Streams = append(r.Streams, name)
		return err
	})
}

func refuseBinary(*request) *broadcast.Refusal {
	return badRequest("the request is a binary message; send it as text")
}

func (r *request) setID(id json.RawMessage) *broadcast.Refusal {
	if len(id) > maxIDLength {
		return broadcast.Refusef(broadcast.Limit, "id has %d bytes and the limit is %d", len(id), maxIDLength)
	}
	var compact bytes.Buffer
	if json.Compact(&compact, id) == nil { // it fails only if there is no id
		r.ID = compact.Bytes()
	}
	return nil
}

func (r *request) set(key string, value json.RawMessage) (refusal *broadcast.Refusal) {
	var err error
	var want string
	switch key {
	case "id":
	case "op":
		err, want = json.Unmarshal(value, &r.op), "a string"
		r.op = keyword(r.op)
	case "mode":
		err, want = json.Unmarshal(value, &r.Mode), "a string"
		r.Mode = broadcast.Mode(keyword(string(r.Mode)))
	case "streams":
		err, want = r.setStreams(value), `a list of names, like ["binance:trades:BTC-USDT"]`
	case "interval_ms", "depth":
		return r.setNumber(key, string(value))
	case "resume":
		err, want = r.setResume(value), `an object like {"binance:trades:BTC-USDT":{"epoch":"5f3a9c01","seq":41}}`
	default:
		return badRequest("no field %.40q; there are op, id, streams, mode, interval_ms, depth and resume", key)
	}
	if err != nil {
		return badRequest("%s is %.60s; it must be %s", key, value, want)
	}
	return nil
}

func (r *request) setNumber(key, text string) *broadcast.Refusal {
	number, err := strconv.ParseFloat(text, 64) // some languages write 250 as 250.0
	if err != nil || number < 1 || number != math.Trunc(number) {
		return badRequest("%s is %.40s; it must be a whole number, 1 or more", key, text)
	}
	if whole := int(min(number, math.MaxInt32)); key == "depth" {
		r.Depth = whole
	} else {
		r.Interval = time.Duration(whole) * time.Millisecond
	}
	return nil
}

func (r *request) setResume(value json.RawMessage) error {
	positions, err := membersOf(value)
	if err != nil || len(positions) == 0 {
		return err
	}
	var pacer yield.Pacer
	r.Resume = make(map[string]broadcast.Position, len(positions))
	for name, text := range positions {
		var at struct {
			Epoch *string `json:"epoch"`
			Seq   *uint64 `json:"seq"`
		}
		if pacer.Step(); json.Unmarshal(text, &at) != nil || at.Epoch == nil || at.Seq == nil {
			return errors.New("a position lacks its epoch or seq")
		}
		r.Resume[name] = broadcast.Position{Epoch: *at.Epoch, Seq: *at.Seq}
	}
	return nil
}

// parseURL reads the subscription in a URL's query. It leaves op empty if there is none.
func (r *request) parseURL(rawQuery string) *broadcast.Refusal {
	query, refusal := parseQuery(rawQuery)
	if refusal != nil {
		return refusal
	}
	r.warning = misread(query, streamParameters)
	if typed := query.Get("encoding"); !slices.Contains([]string{"", jsonEncoding, protobufEncoding}, keyword(typed)) {
		r.warning = fmt.Sprintf("no encoding %.40q, so this is JSON; use %q or %q", typed, jsonEncoding, protobufEncoding)
	}
	if !slices.ContainsFunc(subscriptionParameters, query.Has) {
		return nil
	}
	r.op, r.Streams, r.Mode = opSubscribe, streamsOf(query), broadcast.Mode(keyword(query.Get("mode")))
	for _, key := range []string{"interval_ms", "depth"} {
		if text := strings.TrimSpace(query.Get(key)); text != "" {
			if refusal := r.setNumber(key, text); refusal != nil {
				return refusal
			}
		}
	}
	return nil
}

func parseQuery(rawQuery string) (url.Values, *broadcast.Refusal) {
	query, err := url.ParseQuery(rawQuery)
	if err != nil { // not quoted, since the query may hold a token
		return nil, badRequest("the URL's query cannot be read; percent-encode any %% or ; in it")
	}
	return query, nil
}

func streamsOf(query url.Values) []string {
	names := strings.Split(strings.Join(query["streams"], ","), ",")
	return slices.DeleteFunc(names, func(name string) bool { return strings.TrimSpace(name) == "" })
}

func keyword(typed string) string { return strings.ToLower(strings.TrimSpace(typed)) }

func nestsTooDeeply(text []byte) bool {
	depth, quoted := 0, false
	for i := 0; i < len(text) && depth <= maxNesting; i++ {
		switch c := text[i]; {
		case c == '"':
			quoted = !quoted
		case quoted:
			if c == '\\' {
				i++
			}
		case c == '[' || c == '{':
			depth++
		case c == ']' || c == '}':
			depth--
		}
	}
	return depth > maxNesting
}
