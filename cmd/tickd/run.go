package main

import (
	"bufio"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/tickd/tickd/internal/config"
	"github.com/tickd/tickd/internal/daemon"
	"github.com/tickd/tickd/internal/logging"
)

const defaultConfig = "config.toml"

func runCommand() *cobra.Command {
	return withConfigFlag(&cobra.Command{
		Use:   "run",
		Short: "Run the daemon",
		Long: `Run the daemon. With no file named it takes ./config.toml, and without that it
serves a simulated exchange, which needs no account and no network.

Saving the file, or SIGHUP, applies it. SIGINT or SIGTERM delivers what is in
flight and stops; a second one stops at once. The log goes to standard error.`,
		Example: `  tickd run
  tickd run --config /etc/tickd/config.toml`,
		RunE: action(runDaemon),
	})
}

func runDaemon(cmd *cobra.Command, _ []string) error {
	reload := make(chan os.Signal, 1)
	signal.Notify(reload, syscall.SIGHUP) // for good, or one that came while stopping would kill

	settings, path, err := loadConfig(cmd)
	if err != nil {
		return err
	}
	log := logging.New(cmd.ErrOrStderr())
	defer log.Close()
	log.Info().Str("version", describeBuild()).Msg("starting")
	options := daemon.Options{Config: settings, Path: path, Log: log.Logger, Reload: reload, Version: buildVersion(), DroppedLogLines: log.Dropped}
	if err := daemon.Run(cmd.Context(), options); err != nil {
		// Through the log, so that the line is in order and a stuck output cannot prevent the exit.
		log.Error().Err(err).Msg("tickd has failed")
		return &exitError{code: exitFailure}
	}
	return nil
}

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
	if path == "" {
		report(cmd.ErrOrStderr(), "there is no ./"+defaultConfig+", so these are the simulated exchange's streams")
	} else if len(settings.Feeds) == 0 {
		report(cmd.ErrOrStderr(), path+" is valid, but enables no feed")
	}
	out := bufio.NewWriter(cmd.OutOrStdout())
	for _, stream := range settings.Streams() {
		fmt.Fprintln(out, stream)
	}
	return out.Flush()
}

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
