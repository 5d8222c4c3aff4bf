package main

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/tickd/tickd/internal/admin"
	"github.com/tickd/tickd/internal/cluster"
	"github.com/tickd/tickd/internal/terminal"
	"github.com/tickd/tickd/supervise"
)

func statusCommand() *cobra.Command {
	var asJSON bool
	cmd := withAdminFlags(&cobra.Command{
		Use:   "status",
		Short: "Show the supervision tree, feeds, breakers and cluster",
		Example: `  tickd status
  tickd status --admin 127.0.0.1:9091 --json | jq '.feeds[] | select(.connected | not)'`,
		Args: cobra.NoArgs,
	})
	cmd.Flags().BoolVar(&asJSON, "json", false, `print one object, {"tree": ..., "feeds": [...], "cluster": ...}`)
	cmd.RunE = action(func(cmd *cobra.Command, _ []string) error {
		if asJSON {
			// Raw, so that a newer daemon's fields come through.
			status, err := fetchStatus[json.RawMessage, json.RawMessage, json.RawMessage](cmd)
			if err != nil {
				return err
			}
			return json.NewEncoder(cmd.OutOrStdout()).Encode(status)
		}
		status, err := fetchStatus[supervise.Status, admin.Feed, cluster.Status](cmd)
		if err != nil {
			return err
		}
		return printStatus(cmd.OutOrStdout(), status.Tree, status.Feeds, status.Cluster)
	})
	return cmd
}

type daemonStatus[Tree, Feed, Cluster any] struct {
	Tree    Tree     `json:"tree"`
	Feeds   []Feed   `json:"feeds"`
	Cluster *Cluster `json:"cluster,omitzero"`
}

func fetchStatus[Tree, Feed, Cluster any](cmd *cobra.Command) (status daemonStatus[Tree, Feed, Cluster], err error) {
	client, err := adminClient(cmd)
	if err == nil {
		err = client.Get(cmd.Context(), "/v1/tree", &status.Tree)
	}
	if err == nil {
		err = client.Get(cmd.Context(), "/v1/feeds", &status.Feeds)
	}
	if err == nil {
		err = client.Get(cmd.Context(), "/v1/cluster", &status.Cluster)
	}
	return status, err
}

func printStatus(out io.Writer, tree supervise.Status, feeds []admin.Feed, node *cluster.Status) error {
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	cells(columns, "TREE", "STATE", "STARTS", "STRATEGY", "LAST ERROR")
	printNode(columns, tree, "", "")
	if len(feeds) > 0 || node == nil {
		cells(columns)
		cells(columns, "FEED", "VENUE", "CONNECTED", "BREAKER", "RECONNECTS", "EVENTS", "GAPS", "REJECTS", "LAST ERROR")
	}
	for _, feed := range feeds {
		printFeed(columns, feed)
	}
	if node != nil {
		printCluster(columns, node)
	}
	columns.Flush()
	for line := range strings.Lines(text.String()) {
		if _, err := fmt.Fprintln(out, strings.TrimRight(line, " \n")); err != nil {
			return err
		}
	}
	return nil
}

// printNode puts branch before the node's own name, and indent before its children's.
func printNode(columns io.Writer, node supervise.Status, branch, indent string) {
	strategy := node.Strategy
	if node.Active != nil {
		strategy = fmt.Sprintf("%s, %d active", strategy, *node.Active)
	}
	cells(columns, branch+node.Name, node.State, node.Starts, strategy, node.LastError)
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
	lastError := feed.LastError
	if !feed.LastErrorAt.IsZero() {
		lastError = age(feed.LastErrorAt) + " ago: " + lastError
	}
	cells(columns, feed.Name, venue, connected, feed.Breaker, feed.Reconnects, feed.Events, feed.Gaps, rejects, lastError)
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

// cells writes one row.
func cells(columns io.Writer, values ...any) {
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = terminal.Harmless(fmt.Sprint(value))
	}
	fmt.Fprintln(columns, strings.Join(texts, "\t"))
}
