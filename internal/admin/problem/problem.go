// Package problem works out all that is wrong with a running daemon. /v1/problems, tickd status, the
// dashboard and the metrics show its list, and judge nothing themselves.
package problem

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"
)

// A Severity says how soon somebody should look.
type Severity string

// The severities.
const (
	Critical Severity = "critical" // a whole feed, or more, is not being served
	Warning  Severity = "warning"  // a part is not, or one more fault would be critical
	Info     Severity = "info"     // it may be as intended
)

// A Kind is a class of problem. Its name and severity never change.
type Kind string

var severities = map[Kind]Severity{}

// Declare adds a kind, for a variable beside the Source that reports it. From then on it has a metric, and
// an alert by its severity. docs/operating.md must say what to do about it.
func Declare(kind Kind, severity Severity) Kind {
	severities[kind] = severity
	return kind
}

// Kinds yields all that have been declared.
func Kinds() iter.Seq2[Kind, Severity] { return maps.All(severities) }

// maxQuote is how many characters of a venue's or an error's text a message repeats.
const maxQuote = 400

// A Problem is one thing that is wrong.
type Problem struct {
	Severity Severity `json:"severity"`
	Kind     Kind     `json:"kind"`
	// Subject is a path of the supervision tree, such as feeds/binance, or else config.
	Subject string `json:"subject"`
	// Message may quote a venue.
	Message     string    `json:"message"`
	Since       time.Time `json:"since"`
	NextAttempt time.Time `json:"next_attempt,omitzero"`
	// Count is how many streams or subscribers it stands for, if it is about those.
	Count int `json:"count,omitzero"`

	// grace is how long it must last to be shown.
	grace time.Duration
}

// New returns a problem with a message that reads on from its subject.
func New(kind Kind, subject, format string, args ...any) Problem {
	return Problem{Severity: severities[kind], Kind: kind, Subject: subject, Message: fmt.Sprintf(format, args...)}
}

func (p Problem) since(t time.Time) Problem {
	p.Since = t
	return p
}

func (p Problem) after(grace time.Duration) Problem {
	p.grace = grace
	return p
}

func (p Problem) retriedAt(t time.Time) Problem {
	p.NextAttempt = t
	return p
}

func (p Problem) of(count int) Problem {
	p.Count = count
	return p
}

// FeedSubject returns the subject of the problems of a feed and of its streams.
func FeedSubject(feed string) string { return "feeds/" + feed }

func worstFirst(a, b Problem) int {
	order := []Severity{Critical, Warning, Info}
	return cmp.Or(
		cmp.Compare(slices.Index(order, a.Severity), slices.Index(order, b.Severity)),
		cmp.Compare(a.Subject, b.Subject), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Message, b.Message),
	)
}

// because returns a reason as the end of a sentence, on one line and of bounded length.
func because(reason string) string {
	if reason == "" {
		return ""
	}
	cut := fmt.Sprintf("%.*s", maxQuote, reason)
	if len(cut) < len(reason) {
		cut += "…"
	}
	return ": " + strings.ReplaceAll(cut, "\n", "; ")
}

// earliest passes over a zero time.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// andOthers names one of so many.
func andOthers(first string, count int) string {
	if count == 1 {
		return first
	}
	return fmt.Sprintf("%s and %d more", first, count-1)
}
