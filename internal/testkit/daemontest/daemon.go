// Package daemontest runs tickd on loopback for tests, and talks to it as its users do.
//
// A method that waits gives up after Patience and fails the test, so call it from the test's own
// goroutine.
package daemontest

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/tickd/tickd/internal/config"
	"github.com/tickd/tickd/internal/daemon"
	"github.com/tickd/tickd/internal/testkit"
	"github.com/tickd/tickd/supervise"
)

// Patience is how long a test waits for anything.
const Patience = testkit.Patience

// A Daemon is a running tickd. It is stopped when the test ends.
type Daemon struct {
	// Public and Admin are the listeners' host and port.
	Public, Admin string
	// Path is the config file.
	Path string
	// Process is nil unless the daemon came from Exec.
	Process *os.Process
	// Stop asks the daemon to stop, if it has not, and returns how it ended.
	Stop func() error

	t     testing.TB
	log   lockedText
	ended atomic.Bool
}

// Start runs a daemon inside the test's process, with its listeners as OnLoopback puts them, and
// waits until it is ready.
func Start(t testing.TB, text string) *Daemon {
	t.Helper()
	return StartUnready(t, text).awaitReady()
}

// StartUnready is Start, but waits only until the daemon listens.
func StartUnready(t testing.TB, text string) *Daemon {
	t.Helper()
	d := prepare(t, text)
	settings, err := config.Load(d.Path)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() {
		ended <- daemon.Run(ctx, daemon.Options{Config: settings, Path: d.Path, Log: zerolog.New(&d.log).Level(zerolog.InfoLevel).With().Timestamp().Logger()})
	}()
	d.Stop = sync.OnceValue(func() error {
		cancel()
		return <-ended
	})
	return d.await()
}

// Exec is Start with the built program, in a process of its own. Variables such as NAME=value are
// added to its environment.
func Exec(t testing.TB, program, text string, variables ...string) *Daemon {
	t.Helper()
	d := prepare(t, text)
	command := exec.Command(program, "run", "--config", d.Path)
	command.Stderr, command.Env = &d.log, append(os.Environ(), variables...)
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	d.Process = command.Process
	wait := sync.OnceValue(command.Wait)
	go func() {
		_ = wait() // Stop reports it
		d.ended.Store(true)
	}()
	d.Stop = sync.OnceValue(func() error {
		_ = command.Process.Signal(os.Interrupt) // it may have ended
		defer time.AfterFunc(Patience, func() { _ = command.Process.Kill() }).Stop()
		return wait()
	})
	return d.await().awaitReady()
}

// Build compiles tickd into the folder, and returns the program's path.
func Build(folder string) (string, error) {
	program := filepath.Join(folder, "tickd")
	command := exec.Command("go", "build", "-o", program, "github.com/tickd/tickd/cmd/tickd")
	command.Stderr = os.Stderr
	return program, command.Run()
}

func prepare(t testing.TB, text string) *Daemon {
	d := &Daemon{t: t, Path: filepath.Join(t.TempDir(), "config.toml")}
	d.Save(text)
	return d
}

func (d *Daemon) await() *Daemon {
	d.t.Helper()
	d.t.Cleanup(func() {
		if err := d.Stop(); err != nil && d.Process == nil {
			d.t.Errorf("the daemon ended with: %v", err)
		}
		if log := d.Log(); d.t.Failed() {
			d.t.Logf("the daemon's log ends:\n%s", log[max(0, len(log)-8000):])
		}
	})
	testkit.Eventually(d.t, "the daemon listens", func() bool {
		if d.ended.Load() {
			d.t.Fatal("the daemon ended before it listened")
		}
		for line := range strings.Lines(d.Log()) {
			var entry struct{ Listener, Address string }
			switch {
			case json.Unmarshal([]byte(line), &entry) != nil || entry.Address == "":
			case entry.Listener == "admin":
				d.Admin = entry.Address
			case entry.Listener == "server":
				d.Public = entry.Address
			}
		}
		return d.Public != "" && d.Admin != ""
	})
	return d
}

func (d *Daemon) awaitReady() *Daemon {
	d.t.Helper()
	testkit.Eventually(d.t, "the daemon is ready", func() bool { return d.Call("GET /readyz", nil) == http.StatusOK })
	return d
}

// OnLoopback returns the config with both listeners on free loopback ports, unless listen is the
// first key of its table.
func OnLoopback(text string) string {
	for _, table := range []string{"[admin]\n", "[server]\n"} {
		if !strings.Contains(text, table) {
			text = table + text
		}
		if !strings.Contains(text, table+"listen") {
			text = strings.Replace(text, table, table+"listen = \"127.0.0.1:0\"\n", 1)
		}
	}
	return text
}

// Save replaces the config file by a rename, as editors do.
func (d *Daemon) Save(text string) {
	d.t.Helper()
	if err := os.WriteFile(d.Path+".new", []byte(OnLoopback(text)), 0o600); err != nil {
		d.t.Fatal(err)
	}
	if err := os.Rename(d.Path+".new", d.Path); err != nil {
		d.t.Fatal(err)
	}
}

// Log returns all that the daemon has logged.
func (d *Daemon) Log() string { return d.log.String() }

// Call makes a request such as "GET /v1/tree" of the admin listener, decodes the reply into answer
// unless that is nil, and returns its status.
func (d *Daemon) Call(request string, answer any) int {
	d.t.Helper()
	method, path, _ := strings.Cut(request, " ")
	r, err := http.NewRequest(method, "http://"+d.Admin+path, nil)
	if err != nil {
		d.t.Fatal(err)
	}
	r.Close = true
	reply, err := (&http.Client{Timeout: Patience}).Do(r)
	if err != nil {
		d.t.Fatal(err)
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if err == nil && answer != nil {
		err = json.Unmarshal(body, answer)
	}
	if err != nil {
		d.t.Fatalf("%s gave %.200q: %v", request, body, err)
	}
	return reply.StatusCode
}

// Child returns the node of the supervision tree at a path such as pipeline/parser.
func (d *Daemon) Child(path string) (node supervise.Status) {
	d.Call("GET /v1/tree", &node)
	for name := range strings.SplitSeq(path, "/") {
		node = node.Children[slices.IndexFunc(node.Children, func(c supervise.Status) bool { return c.Name == name })]
	}
	return node
}

// Python returns an interpreter that has the websockets package, or skips the test.
func Python(t testing.TB) string {
	t.Helper()
	for _, python := range []string{"/usr/bin/python3", "python3"} {
		if exec.Command(python, "-c", "import websockets").Run() == nil {
			return python
		}
	}
	t.Skip("install Python's websockets package (python3-websockets on Debian)")
	return ""
}

type lockedText struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *lockedText) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *lockedText) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}
