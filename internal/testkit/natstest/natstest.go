// Package natstest runs real NATS servers on loopback for tests, each in a process of its own.
package natstest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/tickd/tickd/internal/testkit"
	"github.com/tickd/tickd/internal/testkit/daemontest"
)

// program is built from the module that go.mod names as a tool, and kept in Go's cache.
var program = sync.OnceValues(func() (string, error) {
	command := exec.Command("go", "tool", "-n", "nats-server")
	command.Stderr = os.Stderr
	path, err := command.Output()
	return strings.TrimSpace(string(path)), err
})

// A Server has JetStream on. It keeps its ports and its store when it is started again, and is
// killed when the test ends.
type Server struct {
	// Address is the host and port for clients.
	Address string

	t                       testing.TB
	folder, monitor, routed string
	command                 *exec.Cmd
}

// Start runs one server, or that many as a cluster. They do not tell clients of each other, so that no
// node finds a way around its Relay. Settings are more lines for their files.
func Start(t testing.TB, count int, settings string) []*Server {
	t.Helper()
	var servers []*Server
	var routes []string
	for range count {
		s := &Server{t: t, folder: t.TempDir(), Address: daemontest.FreeAddress(t), monitor: daemontest.FreeAddress(t), routed: daemontest.FreeAddress(t)}
		servers, routes = append(servers, s), append(routes, fmt.Sprintf("%q", "nats://"+s.routed))
	}
	for i, s := range servers {
		text := fmt.Sprintf("server_name: n%d\nlisten: %q\nhttp: %q\njetstream {store_dir: %q}\n%s\n", i, s.Address, s.monitor, s.folder, settings)
		if count > 1 {
			text += fmt.Sprintf("cluster {name: test, no_advertise: true, listen: %q, routes: [%s]}\n", s.routed, strings.Join(routes, ","))
		}
		if err := os.WriteFile(filepath.Join(s.folder, "nats.conf"), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(s.Kill)
		s.Restart()
	}
	for _, s := range servers {
		s.AwaitHealth()
	}
	return servers
}

// Restart starts a server that is not running, and does not wait for it.
func (s *Server) Restart() {
	s.t.Helper()
	path, err := program()
	if err == nil {
		s.command = exec.Command(path, "--config", filepath.Join(s.folder, "nats.conf"))
		err = s.command.Start()
	}
	if err != nil {
		s.t.Fatal("nats-server: ", err)
	}
}

// Kill is kill -9.
func (s *Server) Kill() {
	if s.command != nil && s.command.Process != nil {
		_ = s.command.Process.Kill()
		_ = s.command.Wait() // it reports the kill
	}
	s.command = nil
}

// Forget deletes the store of a server that is not running.
func (s *Server) Forget() {
	s.t.Helper()
	if err := os.RemoveAll(filepath.Join(s.folder, "jetstream")); err != nil {
		s.t.Fatal(err)
	}
}

// AwaitHealth waits until the server and its JetStream can serve.
func (s *Server) AwaitHealth() {
	s.t.Helper()
	testkit.Eventually(s.t, "nats-server is healthy", func() bool {
		var health struct{ Status string }
		return s.ask("/healthz", &health) && health.Status == "ok"
	})
}

// LeadsAStream reports whether the server is the leader of a stream, such as a bucket's.
func (s *Server) LeadsAStream() bool {
	var report struct {
		Accounts []struct {
			Streams []struct{} `json:"stream_detail"`
		} `json:"account_details"`
	}
	return s.ask("/jsz?streams=true&stream-leader-only=true", &report) && len(report.Accounts) > 0 && len(report.Accounts[0].Streams) > 0
}

func (s *Server) ask(path string, answer any) bool {
	reply, err := (&http.Client{Timeout: daemontest.Patience}).Get("http://" + s.monitor + path)
	if err != nil {
		return false
	}
	defer reply.Body.Close()
	return json.NewDecoder(reply.Body).Decode(answer) == nil
}
