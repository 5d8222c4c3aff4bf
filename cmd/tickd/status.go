package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/tickd/tickd/internal/admin"
	"github.com/tickd/tickd/internal/admin/problem"
	"github.com/tickd/tickd/internal/cluster"
	"github.com/tickd/tickd/internal/terminal"
	"github.com/tickd/tickd/market"
	"github.com/tickd/tickd/supervise"
)

// streamStates are the columns of the counts.
var streamStates = []market.State{market.Live, market.Quiet, market.Waiting, market.Stale, market.Halted, market.Rejected, market.Ended}

func statusCommand() *cobra.Command {
	var asJSON bool
	cmd := withAdminFlags(&cobra.Command{
		Use:   "status [STREAM...]",
		Short: "Show what is wrong, and how the daemon or a stream stands",
		Long: `Show all that is wrong, how many streams are in each state, the supervision tree,
feeds, breakers and cluster. Given streams or patterns, say why each is as it is.`,
		Example: `  tickd status
  tickd status binance:book:BTC-USDT
  tickd status --admin 127.0.0.1:9091 --json | jq '.problems[] | select(.severity == "critical")'`,
	})
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one object: tree, feeds, cluster, problems and stream_counts; or, for streams, statuses and problems")
	cmd.RunE = action(func(cmd *cobra.Command, args []string) error {
		client, err := adminClient(cmd)
		if err != nil {
			return err
		}
		if names := withoutBlanks(strings.Split(strings.Join(args, ","), ",")); len(names) > 0 {
			return explainStreams(cmd, client, names, asJSON)
		}
		if asJSON {
			// Raw, so that a newer daemon's fields come through.
			status, err := fetchStatus[json.RawMessage, json.RawMessage, json.RawMessage, json.RawMessage](cmd.Context(), client)
			if err != nil {
				return err
			}
			return json.NewEncoder(cmd.OutOrStdout()).Encode(status)
		}
		status, err := fetchStatus[supervise.Status, admin.Feed, cluster.Status, problem.Problem](cmd.Context(), client)
		if err != nil {
			return err
		}
		return printStatus(cmd.OutOrStdout(), status)
	})
	return cmd
}

type daemonStatus[Tree, Feed, Cluster, Problem any] struct {
	Tree    Tree     `json:"tree"`
	Feeds   []Feed   `json:"feeds"`
	Cluster *Cluster `json:"cluster,omitzero"`
	// These are nil for a daemon of a release that lacks their routes.
	Problems     []Problem                       `json:"problems,omitzero"`
	StreamCounts map[string]map[market.State]int `json:"stream_counts,omitzero"`
}

type typedStatus = daemonStatus[supervise.Status, admin.Feed, cluster.Status, problem.Problem]

func fetchStatus[Tree, Feed, Cluster, Problem any](ctx context.Context, client admin.Client) (status daemonStatus[Tree, Feed, Cluster, Problem], err error) {
	get := func(route string, answer any) {
		if err == nil {
			err = client.Get(ctx, route, answer)
		}
	}
	get("/v1/tree", &status.Tree)
	get("/v1/feeds", &status.Feeds)
	if get("/v1/cluster", &status.Cluster); err != nil {
		return status, err
	}
	get("/v1/problems", &status.Problems)
	if get("/v1/stream-counts", &status.StreamCounts); errors.As(err, new(admin.NotFoundError)) {
		return status, nil
	}
	return status, err
}

// printStatus puts the problems last, where they stay on the screen.
func printStatus(out io.Writer, status typedStatus) error {
	return printColumns(out, func(columns io.Writer) {
		cells(columns, "TREE", "STATE", "STARTS", "STRATEGY", "LAST ERROR")
		printNode(columns, status.Tree, "", "")
		if len(status.Feeds) > 0 || status.Cluster == nil {
			cells(columns)
			cells(columns, "FEED", "VENUE", "CONNECTED", "BREAKER", "RECONNECTS", "EVENTS", "GAPS", "REJECTS", "LAST ERROR")
		}
		for _, feed := range status.Feeds {
			printFeed(columns, feed)
		}
		if status.Cluster != nil {
			printCluster(columns, status.Cluster)
		}
		printCounts(columns, status.StreamCounts)
		if status.Problems != nil {
			cells(columns)
			printProblems(columns, status.Problems)
		}
	})
}

// printColumns lines up the rows that fill writes.
func printColumns(out io.Writer, fill func(columns io.Writer)) error {
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fill(columns)
	columns.Flush()
	for line := range strings.Lines(text.String()) {
		if _, err := fmt.Fprintln(out, strings.TrimRight(line, " \n")); err != nil {
			return err
		}
	}
	return nil
}

func printProblems(columns io.Writer, problems []problem.Problem) {
	if len(problems) == 0 {
		cells(columns, "No problems.")
		return
	}
	cells(columns, "PROBLEM", "SUBJECT", "FOR", "NEXT ATTEMPT", "MESSAGE")
	for _, p := range problems {
		cells(columns, p.Severity, p.Subject, age(p.Since), until(p.NextAttempt), p.Message)
	}
}

func printCounts(columns io.Writer, counts map[string]map[market.State]int) {
	if len(counts) == 0 {
		return
	}
	heading := []any{"STREAMS"}
	for _, state := range streamStates {
		heading = append(heading, strings.ToUpper(string(state)))
	}
	cells(columns)
	cells(columns, heading...)
	for _, feed := range slices.Sorted(maps.Keys(counts)) {
		row := []any{feed}
		for _, state := range streamStates {
			row = append(row, counts[feed][state])
		}
		cells(columns, row...)
	}
}

// printNode puts branch before the node's own name, and indent before its children's.
func printNode(columns io.Writer, node supervise.Status, branch, indent string) {
	strategy := node.Strategy
	if node.Active != nil {
		strategy = fmt.Sprintf("%s, %d active", strategy, *node.Active)
	}
	cells(columns, branch+node.Name, node.State, node.Starts, strategy, dated(node.LastError, node.LastErrorAt))
	for i, child := range node.Children {
		if i < len(node.Children)-1 {
			printNode(columns, child, indent+"├─ ", indent+"│  ")
		} else {
			printNode(columns, child, indent+"└─ ", indent+"   ")
		}
	}
}

func printFeed(columns io.Writer, feed admin.Feed) {
	venue, connected := feed.Venue, "no"
	if feed.Simulated {
		venue += simulatedLabel
	}
	if feed.Connected {
		connected = "yes"
	}
	if !feed.Since.IsZero() {
		connected += ", for " + age(feed.Since)
	}
	if p := feed.Replay; p != nil && feed.Connected && p.Size > 0 {
		connected += fmt.Sprintf(", %d%% read", 100*p.Read/p.Size)
	}
	if feed.Standby {
		connected = "standby"
	}
	if feed.Quarantined {
		connected = "quarantined"
	}
	var rejects uint64
	for _, count := range feed.Rejects {
		rejects += count
	}
	cells(columns, feed.Name, venue, connected, feed.Breaker, feed.Reconnects, feed.Events, feed.Gaps, rejects, dated(feed.LastError, feed.LastErrorAt))
}

// dated puts an error's age before it, if that is known.
func dated(failure string, at time.Time) string {
	if at.IsZero() {
		return failure
	}
	return age(at) + " ago: " + failure
}

func printCluster(columns io.Writer, node *cluster.Status) {
	state := "not connected"
	if node.Connected {
		state = node.Server
	}
	if node.Leaving {
		state += ", leaving"
	}
	cells(columns)
	cells(columns, "CLUSTER", "NODE", "NATS", "LAST ERROR")
	cells(columns, node.Name, node.Node, state, node.LastError)
	cells(columns)
	cells(columns, "FEED", "ROLE", "OWNER", "IN SYNC", "REASON")
	for _, feed := range node.Feeds {
		inSync := "no"
		if feed.InSync {
			inSync = "yes"
		}
		cells(columns, feed.Name, feed.Role, feed.Owner, inSync+", for "+age(feed.Since), feed.Reason)
	}
}

func age(t time.Time) string { return max(time.Since(t), 0).Truncate(time.Second).String() }

// until says when something will be tried, or nothing for the zero time.
func until(t time.Time) string {
	wait := time.Until(t).Round(time.Second)
	switch {
	case t.IsZero():
		return ""
	case wait <= 0:
		return "now"
	}
	return "in " + wait.String()
}

// cells writes one row.
func cells(columns io.Writer, values ...any) {
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = terminal.Harmless(fmt.Sprint(value))
	}
	fmt.Fprintln(columns, strings.Join(texts, "\t"))
}
