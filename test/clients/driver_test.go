// Package clients holds the Go, JavaScript and Python clients to the same behaviour.
//
// Each has a driver, which the tests steer by lines. It reads options as JSON, and starts a client. It
// prints each message as JSON, and is then busy until it reads "next" or "stop". Meanwhile any other
// line names a stream, and it prints what the client says of that. After "stop" it reads options again.
package clients

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/tickd/tickd/client"
	"github.com/tickd/tickd/internal/testkit"
	"github.com/tickd/tickd/market"
)

type options struct {
	URLs    []string `json:"urls"`
	Streams []string `json:"streams"`
	Token   string   `json:"token,omitzero"`
	// Tokens are what a callback returns in turn. At an empty one it fails.
	Tokens     []string                   `json:"tokens,omitzero"`
	Mode       client.Mode                `json:"mode,omitzero"`
	IntervalMS int                        `json:"interval_ms,omitzero"`
	Depth      int                        `json:"depth,omitzero"`
	Resume     map[string]client.Position `json:"resume,omitzero"`
	MaxLagMS   int                        `json:"max_lag_ms"`
	TimeoutMS  int                        `json:"timeout_ms"`
}

// A view is what a client says of a stream.
type view struct {
	Actionable bool           `json:"actionable"`
	Bid        market.Decimal `json:"bid,omitzero"`
}

// A launcher starts a driver that lasts as long as the test.
type launcher func(t *testing.T, commands, answers *os.File)

var launchers = map[string]launcher{
	"Go":         launchGo,
	"JavaScript": launching(func(t *testing.T) *exec.Cmd { return node(t, "driver.js") }),
	"Python":     launching(func(t *testing.T) *exec.Cmd { return python(t, "driver.py", "Client") }),
	"asyncio":    launching(func(t *testing.T) *exec.Cmd { return python(t, "driver.py", "AsyncClient") }),
}

func eachClient(t *testing.T, test func(*testing.T, *driver)) {
	for name, launch := range launchers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			commands, toDriver := pipe(t)
			fromDriver, answers := pipe(t)
			launch(t, commands, answers)
			test(t, &driver{t: t, commands: toDriver, answers: fromDriver, lines: bufio.NewReader(fromDriver)})
		})
	}
}

func pipe(t *testing.T) (r, w *os.File) {
	r, w, err := os.Pipe()
	must(t, err)
	t.Cleanup(func() {
		w.Close()
		r.Close()
	})
	return r, w
}

func launching(command func(*testing.T) *exec.Cmd) launcher {
	return func(t *testing.T, commands, answers *os.File) {
		process := command(t)
		process.Stdin, process.Stdout, process.Stderr = commands, answers, t.Output()
		must(t, process.Start())
		answers.Close()                          // so that its end is seen at once
		t.Cleanup(func() { _ = process.Wait() }) // the end of the test has killed it
	}
}

func launchGo(t *testing.T, commands, answers *os.File) {
	go func() {
		for lines := bufio.NewScanner(commands); lines.Scan(); {
			if err := driveGo(t.Context(), lines, answers); err != nil {
				fmt.Fprintln(answers, err)
			}
		}
	}()
}

func driveGo(ctx context.Context, lines *bufio.Scanner, answers io.Writer) error {
	var o options
	if err := json.Unmarshal(lines.Bytes(), &o); err != nil {
		return err
	}
	ms := func(count int) time.Duration { return time.Duration(count) * time.Millisecond }
	settings := client.Options{
		URLs: o.URLs, Streams: o.Streams, Token: o.Token, Mode: o.Mode, Interval: ms(o.IntervalMS), Depth: o.Depth,
		Resume: o.Resume, MaxLag: ms(o.MaxLagMS), Timeout: ms(o.TimeoutMS), MaxBackoff: ms(20),
	}
	if o.Tokens != nil {
		settings.TokenFunc = func(context.Context) (token string, err error) {
			if token, o.Tokens = o.Tokens[0], o.Tokens[1:]; token == "" {
				err = errors.New("the vault is down")
			}
			return token, err
		}
	}
	c, err := client.New(settings)
	if err != nil {
		return err
	}
	defer c.Close()
	for say := json.NewEncoder(answers).Encode; err == nil && lines.Text() != "stop"; {
		var m market.Message
		if m, err = c.Next(ctx); errors.Is(err, client.ErrRefused) {
			m = market.Message{Type: "error", Code: "refused", Text: err.Error()}
		} else if err != nil {
			return err
		}
		for err = say(m); err == nil && lines.Scan() && lines.Text() != "next" && lines.Text() != "stop"; {
			best, _ := c.Book(lines.Text()).Bids.Best()
			err = say(view{c.State(lines.Text()).Actionable(), best.Price})
		}
	}
	return err
}

// A driver is the test's end of one.
type driver struct {
	t                 *testing.T
	commands, answers *os.File
	lines             *bufio.Reader
	busy              bool // with the last message
}

// start makes a client which, unless the options say otherwise, never finds itself behind or the daemon dead.
func (d *driver) start(o options) {
	o.MaxLagMS, o.TimeoutMS = cmp.Or(o.MaxLagMS, 600_000), cmp.Or(o.TimeoutMS, 600_000)
	must(d.t, json.NewEncoder(d.commands).Encode(o))
}

// proceed lets the client get on with its next message.
func (d *driver) proceed() {
	if d.busy {
		fmt.Fprintln(d.commands, "next")
		d.busy = false
	}
}

// stop must follow a message.
func (d *driver) stop() {
	fmt.Fprintln(d.commands, "stop")
	d.busy = false
}

func (d *driver) read(answer any) {
	d.t.Helper()
	must(d.t, d.answers.SetReadDeadline(time.Now().Add(testkit.Patience)))
	line, err := d.lines.ReadBytes('\n')
	if err = cmp.Or(err, json.Unmarshal(line, answer)); err != nil {
		d.t.Fatalf("the driver printed %q: %v", line, err)
	}
}

func (d *driver) next() market.Message {
	d.t.Helper()
	d.proceed()
	var m struct {
		market.Message
		// JavaScript numbers its requests, and an unknown type may have any price.
		ID    any `json:"id"`
		Price any `json:"price"`
	}
	d.read(&m)
	d.busy = true
	return m.Message
}

func (d *driver) look(stream string) (v view) {
	d.t.Helper()
	fmt.Fprintln(d.commands, stream)
	d.read(&v)
	return v
}

// word gives a message's state or else its type, the seq of data, and any code, as in trade7 or
// stale/behind. A snapshot has a *, and a + means that the client says that the stream is actionable.
func (d *driver) word(m market.Message) string {
	d.t.Helper()
	word := cmp.Or(string(m.State), m.Type)
	if m.Type != "status" && m.Seq != 0 {
		word += fmt.Sprint(m.Seq)
	}
	if m.Snapshot {
		word += "*"
	}
	if m.Code != "" {
		word += "/" + m.Code
	}
	if m.Stream != "" && d.look(m.Stream).Actionable {
		word += "+"
	}
	return word
}

// expect reads a message for each word, and returns the last. It passes over heartbeats.
func (d *driver) expect(words string) (last market.Message) {
	d.t.Helper()
	var got []string
	for want := range strings.FieldsSeq(words) {
		for last = d.next(); last.Type == "heartbeat"; {
			last = d.next()
		}
		if got = append(got, d.word(last)); got[len(got)-1] != want {
			d.t.Fatalf("got %s (%s), want %s", got, cmp.Or(last.Text, last.Reason), words)
		}
	}
	return last
}

// until reads up to a message with that word, and returns it.
func (d *driver) until(word string) market.Message {
	d.t.Helper()
	for deadline := time.Now().Add(testkit.Patience); time.Now().Before(deadline); {
		if m := d.next(); d.word(m) == word {
			return m
		}
	}
	d.t.Fatalf("no %s after %v", word, testkit.Patience)
	return market.Message{}
}

func (d *driver) untilActionable(stream string) {
	d.t.Helper()
	for deadline := time.Now().Add(testkit.Patience); time.Now().Before(deadline); {
		if d.next().Type == "status" && d.look(stream).Actionable {
			return
		}
	}
	d.t.Fatalf("%s is not actionable after %v", stream, testkit.Patience)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}
