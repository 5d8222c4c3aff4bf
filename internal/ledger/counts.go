package ledger

import "time"

// A Cause is a class of reject.
type Cause int

// The causes.
const (
	Unreadable  Cause = iota // the frame could not be parsed
	Impossible               // a field is missing, or its value cannot be true
	NotAskedFor              // the symbol is not in the config
	FailedCheck              // a book broke its venue's rule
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
}

// Counts are a ledger's running totals.
type Counts struct {
	Frames, Events, Repeats, Gaps, Resyncs uint64
	Rejects                                [causes]uint64
	// Lag is how long after the venue's timestamp the newest event was received.
	Lag time.Duration
}

// Counts returns the totals so far.
func (l *Ledger) Counts() Counts { return l.counts }

func (l *Ledger) reject(cause Cause, s *stream, reason string) {
	l.counts.Rejects[cause]++
	reject := Reject{Time: l.now(), Cause: cause, Reason: reason, Frame: l.frame.Data}
	if s != nil {
		reject.Stream = s.String()
	}
	l.report(reject)
}
