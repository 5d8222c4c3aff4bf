package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/tickd/tickd/internal/daemon"
	"github.com/tickd/tickd/internal/history/store"
	"github.com/tickd/tickd/internal/logging"
)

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
	options.Progress = log.Progress()
	if err := runWithStore(cmd.Context(), options); err != nil {
		// Through the log, so that the line is in order and a stuck output cannot prevent the exit.
		log.Error().Err(err).Msg("tickd has failed")
		return &exitError{code: exitFailure}
	}
	return nil
}

func runWithStore(ctx context.Context, options daemon.Options) error {
	if path := options.Config.Store.Path; path != "" {
		claimed, err := store.Claim(path, options.Log)
		if err != nil {
			return err
		}
		defer claimed.Release() //nolint:errcheck // the end of the process releases it too
		options.Store = claimed
	}
	return daemon.Run(ctx, options)
}
