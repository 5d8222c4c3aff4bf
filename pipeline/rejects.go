package pipeline

import (
	"encoding/hex"
	"slices"
	"sync"
	"time"

	"github.com/tickd/tickd/internal/validate"
)

// A Reject is a frame, or a part of one, that was not passed on.
type Reject struct {
	// Number counts the rejects of all feeds, from 1.
	Number int       `json:"number"`
	Time   time.Time `json:"time"`
	Feed   string    `json:"feed"`
	Stream string    `json:"stream,omitzero"`
	Cause  string    `json:"cause"`
	Reason string    `json:"reason"`
	// Frame is cut to rejectBytes, and CutFrom is then the size of the whole. Encoding is "hex" if the frame was binary.
	Frame    string `json:"frame"`
	CutFrom  int    `json:"cut_from,omitzero"`
	Encoding string `json:"encoding,omitzero"`
}

const (
	rejectsKept = 100
	rejectBytes = 2048
)

type rejectLog struct {
	mu    sync.Mutex
	ring  [rejectsKept]Reject
	added int
}

func (e *Engine) reject(r validate.Reject) {
	text := string(r.Frame[:min(len(r.Frame), 2*rejectBytes)]) // a secret that is cut in two would not be found
	if r.Secrets != nil {
		text, r.Reason = r.Secrets.Replace(text), r.Secrets.Replace(r.Reason)
	}
	var encoding string
	if r.Binary {
		text, encoding = hex.EncodeToString([]byte(text)), "hex"
	}
	var cutFrom int
	if len(text) > rejectBytes || len(r.Frame) > 2*rejectBytes {
		cutFrom = len(r.Frame)
	}
	l := &e.pipeline.rejects
	l.mu.Lock()
	defer l.mu.Unlock()
	l.ring[l.added%rejectsKept] = Reject{
		Number: l.added + 1, Time: time.Unix(0, r.Time).UTC(), Feed: e.name, Stream: r.Stream, Cause: r.Cause.String(), Reason: r.Reason,
		Frame: text[:min(len(text), rejectBytes)], CutFrom: cutFrom, Encoding: encoding,
	}
	l.added++
}

// Rejects returns the most recent rejects of all feeds, newest first.
func (p *Pipeline) Rejects() []Reject {
	l := &p.rejects
	l.mu.Lock()
	defer l.mu.Unlock()
	next := l.added % rejectsKept
	rejects := slices.Concat(l.ring[next:], l.ring[:next])
	slices.Reverse(rejects)
	return rejects[:min(l.added, rejectsKept)]
}
