package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/tickd/tickd/internal/config"
)

const defaultConfig = "config.toml"

func withConfigFlag(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().StringP("config", "c", "", "read `FILE` (default ./"+defaultConfig+", if there is one)")
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 {
			return fmt.Errorf("%s takes no arguments; to name a file, write --config %s", cmd.Name(), args[0])
		}
		return nil
	}
	return cmd
}

// loadConfig returns the config and its path, which is empty for the built-in simulator.
func loadConfig(cmd *cobra.Command) (*config.Config, string, error) {
	flag := cmd.Flag("config")
	path := flag.Value.String()
	switch {
	case flag.Changed && path == "": // an unset shell variable must not bring up simulated prices
		return nil, "", misuse(errors.New("--config is empty; name a file"))
	case !flag.Changed:
		path = defaultConfig
		if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
			return config.Simulator(), "", nil
		}
	}
	settings, err := config.Load(path)
	if err != nil {
		return nil, "", misuse(err)
	}
	return settings, path, nil
}
