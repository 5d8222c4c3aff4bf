// Command tickd serves market data from exchanges to WebSocket subscribers.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/tickd/tickd/internal/terminal"
)

const (
	exitOK      = 0
	exitFailure = 1
	exitUsage   = 2 // or a bad config
)

func main() {
	signal.Ignore(syscall.SIGPIPE) // a closed pipe is then an error, which run knows
	os.Exit(run(untilSignal(), os.Args[1:], os.Stdout, os.Stderr))
}

// untilSignal returns a context that ends at the first request to stop. The second ends the process.
func untilSignal() context.Context {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		<-signals
		cancel()
		<-signals
		os.Exit(exitFailure)
	}()
	return ctx
}

// run carries out a command line and returns the exit code.
func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	root := rootCommand()
	root.SetArgs(append([]string{}, args...)) // given nil, cobra would read os.Args
	root.SetOut(stdout)
	root.SetErr(stderr)
	command, err := root.ExecuteContextC(ctx)
	if err == nil || outputClosed(err) {
		return exitOK
	}

	exit, ran := errors.AsType[*exitError](err)
	if !ran {
		report(stderr, fmt.Sprintf("%s\nSee '%s --help'.", strings.TrimSpace(err.Error()), command.CommandPath()))
		return exitUsage
	}
	if exit.cause != nil {
		report(stderr, exit.cause.Error())
	}
	return exit.code
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "tickd",
		Short: "Market data from exchanges to your programs: the right data, or word that it is not",
		Long: `tickd keeps connections to exchanges alive, checks what they send, and serves it
to WebSocket subscribers, who have the right data or are told that they do not.

Exit codes: 0 for success, 1 for a failure, 2 for bad usage or a bad config.`,
		Example: `  tickd run                  # serve ./config.toml, or else a simulated exchange
  tickd tail '*:trades:*'    # in another terminal: follow every trade
  tickd status               # see how the daemon is doing`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	// cobra's own flag would need a template, and with text/template the linker must keep every method.
	wantsVersion := root.Flags().BoolP("version", "v", false, "print the version")
	root.RunE = func(cmd *cobra.Command, args []string) error {
		if *wantsVersion {
			return versionCommand().RunE(cmd, args)
		}
		return cmd.Help()
	}
	root.AddCommand(runCommand(), checkCommand(), instrumentsCommand(), tailCommand(), statusCommand(), ctlCommand(), decodeCommand(), exportCommand(), simulateCommand(), versionCommand())
	return root
}

// An exitError ends a command with a code. Its cause is nil if that has been logged already.
type exitError struct {
	code  int
	cause error
}

func (e *exitError) Error() string { return fmt.Sprintf("exit %d: %v", e.code, e.cause) }
func (e *exitError) Unwrap() error { return e.cause }

// misuse marks an error as the fault of the command line or the config.
func misuse(err error) error { return &exitError{exitUsage, err} }

// action marks a command's other errors as failures, which tells them from cobra's own.
func action(do func(cmd *cobra.Command, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		err := do(cmd, args)
		if _, marked := errors.AsType[*exitError](err); err == nil || marked {
			return err
		}
		return &exitError{exitFailure, err}
	}
}

// needs is a check of the arguments that says what is missing.
func needs(what string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) == 0 {
			return fmt.Errorf("name %s", what)
		}
		return nil
	}
}

// outputClosed reports whether the reader of a pipe, such as head, has had enough.
func outputClosed(err error) bool {
	_, onFile := errors.AsType[*fs.PathError](err)
	return onFile && errors.Is(err, syscall.EPIPE)
}

// report tells the user something that may quote a venue, a server or a file.
func report(stderr io.Writer, message string) {
	lines := strings.Split(strings.ReplaceAll(message, "\t", "  "), "\n")
	for i, line := range lines {
		lines[i] = terminal.Harmless(line)
	}
	fmt.Fprintln(stderr, "tickd:", strings.Join(lines, "\n"))
}
