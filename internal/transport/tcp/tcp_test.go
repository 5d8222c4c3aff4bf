package tcp

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tickd/tickd/internal/transport"
)

type observer struct{ transport.Observer }

func (observer) Empty(time.Time) {}
func (observer) Progress()       {}

// dial logs in by reading a line, to a venue that writes the parts and stays connected if asked to.
func dial(ctx context.Context, t *testing.T, stays bool, parts ...string) (transport.Conn, error) {
	ours, theirs := net.Pipe()
	t.Cleanup(func() { theirs.Close() })
	go func() {
		for _, part := range parts {
			_, _ = io.WriteString(theirs, part)
		}
		if !stays {
			theirs.Close()
		}
	}()
	return Transport{
		Network: transport.Network{Dial: func(context.Context, string, string) (net.Conn, error) { return ours, nil }},
		Login: func(in *bufio.Reader, _ io.Writer) error {
			_, err := in.ReadString('\n')
			return err
		},
		Split: func(data []byte) (int, error) { return bytes.IndexByte(data, '\n') + 1, nil },
	}.Dial(ctx, transport.Target{URL: "tcp://venue:1"}, observer{})
}

func TestMessagesComeWholeHoweverTheyAreCut(t *testing.T) {
	large := strings.Repeat("x", 3*blockSize) + "\n"
	c, err := dial(t.Context(), t, false, "hello\na\nb", "b\n", large+"c\nhalf")
	if err != nil {
		t.Fatal(err)
	}
	var got [][]byte
	for err == nil {
		var message []byte
		message, err = c.Receive()
		got = append(got, message)
	}
	want := []string{"a\n", "bb\n", large, "c\n", ""}
	if !slices.EqualFunc(got, want, func(a []byte, b string) bool { return string(a) == b }) || err.Error() != "the venue closed the connection" {
		t.Errorf("got %.20q and %v, want %.20q and the venue's close", got, err, want)
	}
}

func TestLoginThatGetsNoAnswerEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := dial(ctx, t, true); !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("Dial gave %v, want the socket closed under it", err)
		}
	})
}
