package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tickd/tickd/client"
	"github.com/tickd/tickd/internal/terminal"
	"github.com/tickd/tickd/market"
)

func tailCommand() *cobra.Command {
	var address, token string
	var asJSON, protobuf bool
	cmd := &cobra.Command{
		Use:   "tail STREAM...",
		Short: "Follow streams",
		Long: `Follow streams: a table on a terminal, and otherwise one JSON object a line.

A stream is feed:channel:symbol, and * stands for any text within a part.

If the connection is lost, every stream is shown as stale, and tail reconnects and resumes.`,
		Example: `  tickd tail '*:*:*'
  tickd tail binance:trades:BTC-USDT binance:quotes:BTC-USDT
  tickd tail --url wss://ticks.example.com '*:trades:*' | jq .price`,
		Args: needs("a stream, as in binance:trades:BTC-USDT, or '*:*:*' for all"),
	}
	cmd.Flags().StringVar(&address, "url", "ws://127.0.0.1:8080", "the daemon's address: a ws or http `URL`, or host:port")
	cmd.Flags().StringVar(&token, "token", "", "the `TOKEN` to present")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON on a terminal too")
	cmd.Flags().BoolVar(&protobuf, "protobuf", false, "use the binary encoding on the wire; the output is the same")
	cmd.RunE = action(func(cmd *cobra.Command, args []string) error {
		ticks, err := client.New(client.Options{
			URLs: []string{address}, Token: token, FailFast: true, Protobuf: protobuf,
			Streams: withoutBlanks(strings.Split(strings.Join(args, ","), ",")),
		})
		if err != nil {
			return misuse(err)
		}
		defer ticks.Close()
		t := &tail{ticks: ticks, out: bufio.NewWriterSize(cmd.OutOrStdout(), 64<<10), stderr: cmd.ErrOrStderr()}
		if !asJSON && terminal.Is(cmd.OutOrStdout()) {
			t.table = &table{out: t.out}
		}
		if err = t.follow(cmd.Context()); cmd.Context().Err() != nil {
			return t.flush()
		}
		return cmp.Or(t.flush(), err)
	})
	return cmd
}

// A tail prints what a client hands out.
type tail struct {
	ticks  *client.Client
	out    *bufio.Writer
	stderr io.Writer
	table  *table // nil for JSON
}

func (t *tail) follow(ctx context.Context) error {
	// An opening refusal is reported only once something follows it, since otherwise the final error repeats it.
	var refusal string
	for opening := true; ; opening = false {
		m, err := t.ticks.Next(ctx)
		if err != nil {
			return err
		}
		if refusal != "" {
			report(t.stderr, refusal)
			refusal = ""
		}
		if t.table != nil {
			t.table.add(m, t.ticks.Raw(), t.ticks.Book)
		} else {
			fmt.Fprintf(t.out, "%s\n", []byte(t.ticks.Raw()))
		}
		hint := hintOf(m)
		if m.Type == "error" || hint != "" || t.ticks.Buffered() == 0 {
			if err := t.flush(); err != nil {
				return err
			}
		}
		switch {
		case hint != "":
			report(t.stderr, hint)
		case m.Type != "error":
		case m.Code == client.Disconnected:
			report(t.stderr, "reconnecting: "+m.Text)
		case opening:
			refusal = m.Text
		default:
			report(t.stderr, m.Text)
		}
	}
}

// hintOf returns what the daemon says of a request that it took, but that may not do what was meant.
func hintOf(m market.Message) string {
	switch {
	case m.Type == "subscribed" && len(m.Streams) == 0:
		return cmp.Or(m.Text, "no stream matches yet")
	case m.Type == "subscribed", m.Type == "warning":
		return m.Text
	}
	return ""
}

func (t *tail) flush() error {
	if t.table != nil {
		t.table.show()
	}
	return t.out.Flush()
}
