package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"

	"github.com/tickd/tickd/internal/terminal"
	"github.com/tickd/tickd/market"
)

func tailCommand() *cobra.Command {
	var address, token string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "tail STREAM...",
		Short: "Follow streams",
		Long: `Follow streams: a table on a terminal, and otherwise one JSON object a line.

A stream is feed:channel:symbol, and * stands for one whole part.`,
		Example: `  tickd tail '*:*:*'
  tickd tail binance:trades:BTC-USDT binance:quotes:BTC-USDT
  tickd tail --url wss://ticks.example.com '*:trades:*' | jq .price`,
		Args: needs("a stream, as in binance:trades:BTC-USDT, or '*:*:*' for all"),
	}
	cmd.Flags().StringVar(&address, "url", "ws://127.0.0.1:8080", "the daemon's address: a ws or http `URL`, or host:port")
	cmd.Flags().StringVar(&token, "token", "", "the `TOKEN` to present")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON on a terminal too")
	cmd.RunE = action(func(cmd *cobra.Command, args []string) error {
		endpoint, err := streamURL(address)
		if err != nil {
			return err
		}
		streams, err := streamNames(args)
		if err != nil {
			return misuse(err)
		}
		t := &tail{out: bufio.NewWriterSize(cmd.OutOrStdout(), 64<<10), stderr: cmd.ErrOrStderr(), hoped: len(streams)}
		if !asJSON && terminal.Is(cmd.OutOrStdout()) {
			t.table = newTable(t.out)
		}
		err = follow(cmd.Context(), endpoint, strings.TrimSpace(token), streams, t.handle)
		if cmd.Context().Err() != nil {
			return nil
		}
		return err
	})
	return cmd
}

// streamNames returns each stream once. An argument may list several, with commas.
func streamNames(args []string) ([]string, error) {
	var names []string
	for _, typed := range withoutBlanks(strings.Split(strings.Join(args, ","), ",")) {
		stream, err := market.ParseStream(typed)
		if err != nil {
			return nil, err
		}
		if name := stream.String(); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if names == nil {
		return nil, errors.New("the stream's name is empty")
	}
	return names, nil
}

// A tail prints what the daemon sends.
type tail struct {
	out    *bufio.Writer
	stderr io.Writer
	table  *table // nil for JSON
	// hoped is how many of the names asked for have not been refused.
	hoped int
}

func (t *tail) handle(objects []json.RawMessage) error {
	if t.table != nil {
		if err := t.table.show(objects); err != nil {
			return err
		}
	} else {
		for _, object := range objects {
			fmt.Fprintf(t.out, "%s\n", []byte(object))
		}
	}
	if err := t.out.Flush(); err != nil {
		return err
	}
	return t.heed(objects)
}

// heed passes on the daemon's refusals, and fails once there is nothing left to wait for.
func (t *tail) heed(objects []json.RawMessage) error {
	for _, object := range objects {
		if gjson.GetBytes(object, "type").Str != "error" {
			continue
		}
		var refusal market.Message
		if err := json.Unmarshal(object, &refusal); err != nil {
			return fmt.Errorf("the daemon refused the request: %.200s", object)
		}
		if t.hoped -= len(refusal.Streams); t.hoped <= 0 || refusal.Code != "unknown_stream" && refusal.Code != "forbidden" {
			return errors.New(refusal.Text)
		}
		report(t.stderr, refusal.Text)
	}
	return nil
}
