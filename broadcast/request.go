package broadcast

import (
	"cmp"
	"encoding/json"
	"fmt"
	"time"

	"github.com/tickd/tickd/internal/codec"
	"github.com/tickd/tickd/internal/glob"
	"github.com/tickd/tickd/internal/yield"
)

// Limits and defaults of a Request.
const (
	maxSubscriptions = 50_000  // names and patterns, in one outbox
	maxAbsent        = 100_000 // names that wait for a stream, in all outboxes
	maxShapes        = 1024    // of the patterns of all outboxes, since each new stream is tried against them
	maxNameLength    = 512     // bytes
	maxDepth         = 1000
	maxInterval      = time.Hour

	defaultDepth    = 20
	defaultInterval = 250 * time.Millisecond
)

// A Mode is a way of delivering a stream.
type Mode string

// The modes.
const (
	All    Mode = "all"    // every object, in order
	Latest Mode = "latest" // the newest value, at most once an interval
)

// A Position is the last object of a stream that a client has had.
type Position struct {
	Epoch string
	Seq   uint64
}

// A Request subscribes or unsubscribes. Only Streams is required.
type Request struct {
	// ID is compact, valid JSON that the reply repeats.
	ID json.RawMessage
	// Streams are names and patterns, as people type them.
	Streams []string
	Mode    Mode
	// Interval and Depth are for mode Latest.
	Interval time.Duration
	Depth    int
	// Resume is for mode All. Its keys are names.
	Resume map[string]Position
}

// The codes of a Refusal.
const (
	BadRequest    = "bad_request"
	Forbidden     = "forbidden"
	Limit         = "limit"
	UnknownStream = "unknown_stream"
)

// A Refusal is an error object: why a request, or a part of it, was turned down.
type Refusal struct {
	Code    string
	Streams []string
	Message string
}

// Refusef returns a Refusal with a formatted message.
func Refusef(code, format string, args ...any) *Refusal {
	return &Refusal{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Encode returns the error object that answers the request with that id, which may be nil.
func (r *Refusal) Encode(id json.RawMessage) []byte {
	return codec.Error(id, r.Code, r.Streams, r.Message)
}

// Refuse queues an error object.
func (o *Outbox) Refuse(id json.RawMessage, r *Refusal) { o.answer(r.Encode(id)) }

// Warn queues a warning object.
func (o *Outbox) Warn(message string) { o.answer(codec.Warning(message)) }

func (r *Request) terms() (terms, *Refusal) {
	switch mode := cmp.Or(r.Mode, All); {
	case mode != All && mode != Latest:
		return terms{}, Refusef(BadRequest, `no mode %.40q; use "all" or "latest"`, mode)
	case mode == All && (r.Interval != 0 || r.Depth != 0):
		return terms{}, Refusef(BadRequest, `interval_ms and depth need mode "latest"`)
	case mode == All:
		return everything, nil
	case r.Resume != nil:
		return terms{}, Refusef(BadRequest, `resume needs mode "all"`)
	case r.Interval < 0 || r.Interval > maxInterval:
		return terms{}, Refusef(Limit, "interval_ms must be from 1 to %d", maxInterval.Milliseconds())
	case r.Depth < 0 || r.Depth > maxDepth:
		return terms{}, Refusef(Limit, `depth must be from 1 to %d; mode "all" gives the whole book`, maxDepth)
	}
	return terms{Latest, cmp.Or(r.Interval, defaultInterval), cmp.Or(r.Depth, defaultDepth)}, nil
}

func spellAll(texts []string) ([]spelling, *Refusal) {
	switch {
	case len(texts) == 0:
		return nil, Refusef(BadRequest, "streams is empty; name at least one, as in binance:trades:BTC-USDT or *:*:*")
	case len(texts) > maxSubscriptions:
		return nil, Refusef(Limit, "%d streams are named and the limit is %d; use a pattern", len(texts), maxSubscriptions)
	}
	names, patterns := make([]spelling, len(texts)), glob.Set[bool]{}
	for i, text := range yield.All(texts) {
		if len(text) > maxNameLength {
			return nil, Refusef(Limit, "the name that starts %.40q has %d bytes and the limit is %d", text, len(text), maxNameLength)
		}
		var err error
		if names[i], err = spell(text); err != nil {
			return nil, Refusef(BadRequest, "%v", err)
		}
		if names[i].typed.IsPattern() {
			patterns.Put(names[i].folded, true)
		}
	}
	if shapes := patterns.Shapes(); shapes > glob.MaxShapes {
		return nil, tooManyShapes(shapes)
	}
	return names, nil
}

func tooManyShapes(shapes int) *Refusal {
	return Refusef(Limit, "this would make %d shapes of pattern and the limit is %d; %s", shapes, glob.MaxShapes, glob.ShapeRule)
}
