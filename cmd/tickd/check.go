package main

import (
	"bufio"
	"fmt"

	"github.com/spf13/cobra"
)

func checkCommand() *cobra.Command {
	return withConfigFlag(&cobra.Command{
		Use:   "check",
		Short: "Validate a config and list its streams",
		Long:  "Validate a config and print the streams that it would serve, one a line. Nothing is dialled.",
		Example: `  tickd check
  tickd check --config new.toml && mv new.toml config.toml`,
		RunE: action(check),
	})
}

func check(cmd *cobra.Command, _ []string) error {
	settings, path, err := loadConfig(cmd)
	if err != nil {
		return err
	}
	switch {
	case path == "":
		report(cmd.ErrOrStderr(), "there is no ./"+defaultConfig+", so these are the simulated exchange's streams")
	case len(settings.Feeds) > 0:
	case len(settings.Cluster.URLs) > 0:
		report(cmd.ErrOrStderr(), path+" is valid, and makes an edge: its streams are those of the cluster's other nodes")
	default:
		report(cmd.ErrOrStderr(), path+" is valid, but enables no feed")
	}
	for i := range settings.Feeds {
		if feed := &settings.Feeds[i]; feed.Listing.OnDemand > 0 {
			report(cmd.ErrOrStderr(), fmt.Sprintf("%s also serves up to %d listed symbols on demand", feed.Name, feed.Listing.OnDemand))
		}
	}
	for _, remark := range settings.Remarks() {
		report(cmd.ErrOrStderr(), remark)
	}
	out := bufio.NewWriter(cmd.OutOrStdout())
	for _, stream := range settings.Streams() {
		fmt.Fprintln(out, stream)
	}
	return out.Flush()
}
