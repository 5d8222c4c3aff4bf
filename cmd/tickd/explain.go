package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tickd/tickd/internal/admin"
	"github.com/tickd/tickd/internal/admin/problem"
	"github.com/tickd/tickd/market"
)

// maxExplained is how many streams are explained to a person.
const maxExplained = 20

var meanings = map[market.State]string{
	market.Waiting:  "nothing valid has come from the venue yet",
	market.Live:     "data is arriving",
	market.Quiet:    "the connection is healthy and the value holds, but nothing has come for quiet_after",
	market.Stale:    "the value may be out of date",
	market.Halted:   "the venue has halted trading",
	market.Rejected: "the venue refused the symbol or the credentials",
	market.Ended:    "the replay has finished",
}

// An explanation is what the daemon says of some streams.
type explanation struct {
	// Statuses are the protocol's objects, and Problems those that may bear on them.
	Statuses []json.RawMessage `json:"statuses"`
	Problems []problem.Problem `json:"problems"`

	streams []market.Message
	feeds   []admin.Feed
}

// explainStreams says why streams are as they are. It fails if a name is unknown, after explaining the rest.
func explainStreams(cmd *cobra.Command, client admin.Client, names []string, asJSON bool) error {
	for _, name := range names {
		if _, err := market.ParseStream(name); err != nil {
			return misuse(err)
		}
	}
	e := explanation{Statuses: []json.RawMessage{}}
	if err := client.Get(cmd.Context(), "/v1/problems", &e.Problems); errors.As(err, new(admin.NotFoundError)) {
		return errors.New("the daemon is of an older release, which cannot explain a stream; try tickd tail")
	} else if err != nil {
		return err
	}
	if err := client.Get(cmd.Context(), "/v1/feeds", &e.feeds); err != nil {
		return err
	}
	objects, complaints, err := client.Statuses(cmd.Context(), names)
	if err != nil {
		return err
	}
	for _, object := range objects {
		var m market.Message
		if err := json.Unmarshal(object, &m); err != nil {
			return err
		}
		if m.Type == "status" {
			e.Statuses, e.streams = append(e.Statuses, object), append(e.streams, m)
		} else {
			complaints = append(complaints, m.Text)
		}
	}
	e.Problems = slices.DeleteFunc(e.Problems, func(p problem.Problem) bool {
		return !slices.ContainsFunc(e.streams, func(m market.Message) bool { return bearsOn(p, m) })
	})
	if asJSON {
		err = json.NewEncoder(cmd.OutOrStdout()).Encode(e)
	} else {
		err = printColumns(cmd.OutOrStdout(), e.print)
	}
	if err == nil && len(complaints) > 0 {
		err = errors.New(strings.Join(complaints, "\n"))
	}
	return err
}

// bearsOn picks the problems of the stream's feed, and those of the whole node that would keep it from being
// served. Those of other streams are left out, and the stream's own is in its status.
func bearsOn(p problem.Problem, status market.Message) bool {
	feed, _, _ := strings.Cut(status.Stream, ":")
	if strings.HasPrefix(p.Subject, problem.FeedSubject("")) {
		return p.Subject == problem.FeedSubject(feed) && !strings.HasPrefix(string(p.Kind), "streams_")
	}
	return p.Severity == problem.Critical && !status.State.Actionable()
}

// print puts the streams that cannot be acted on first.
func (e *explanation) print(columns io.Writer) {
	var unfit, fit []market.Message
	for _, m := range e.streams {
		if m.State.Actionable() {
			fit = append(fit, m)
		} else {
			unfit = append(unfit, m)
		}
	}
	for i, m := range slices.Concat(unfit, fit) {
		if i > 0 {
			cells(columns)
		}
		if i == maxExplained {
			cells(columns, fmt.Sprintf("%d more streams match; --json gives them all.", len(e.streams)-i))
			break
		}
		e.printStream(columns, m)
	}
	if len(e.Problems) > 0 {
		cells(columns)
		printProblems(columns, e.Problems)
	}
}

func (e *explanation) printStream(columns io.Writer, m market.Message) {
	cells(columns, fmt.Sprintf("%s is %s, for %s", label(m), m.State, age(m.Since)))
	cells(columns, "  meaning", meanings[m.State])
	if m.Reason != "" {
		cells(columns, "  reason", m.Reason)
	}
	id, _ := market.ParseStream(m.Stream) // the daemon's own name for it
	for _, feed := range e.feeds {
		if feed.Name == id.Feed && !m.State.Actionable() {
			printWait(columns, feed, id, m.Reason)
		}
	}
	cells(columns, "  position", fmt.Sprintf("seq %d of epoch %s", m.Seq, m.Epoch))
}

// printWait says what the feed will do for the stream next.
func printWait(columns io.Writer, feed admin.Feed, id market.Stream, reason string) {
	var next time.Time
	if !feed.Connected {
		next = feed.NextAttempt
	}
	for _, wait := range feed.Waits {
		if wait.Topic.Channel == id.Channel && wait.Topic.Symbol == id.Symbol {
			if next = wait.NextAttempt; wait.Reason != reason && wait.Reason != "" {
				cells(columns, "  held back by", wait.Reason)
			}
		}
	}
	if !next.IsZero() {
		cells(columns, "  next attempt", until(next))
	}
}
