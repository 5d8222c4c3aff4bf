// Package compat holds today's tickd to what its releases did. It builds each of them from git
// history, so it runs only with `make compat`.
package compat

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/tickd/tickd/internal/testkit"
	"github.com/tickd/tickd/internal/testkit/daemontest"
)

// releases are the commits that have been released, oldest first.
var releases = []string{
	"1999d97",
}

const repository = "../.."

var enabled = flag.Bool("compat", false, "build the releases, and compare them with today's tickd")

// A version is tickd at one commit.
type version struct{ name, source, program string }

var (
	today    version
	buildAll func() ([]version, error)
)

func TestMain(m *testing.M) {
	folder, err := os.MkdirTemp("", "tickd")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(folder)
	buildAll = sync.OnceValues(func() (built []version, err error) {
		for _, commit := range releases {
			release, err := buildRelease(commit, filepath.Join(folder, commit))
			if err != nil {
				return nil, err
			}
			built = append(built, release)
		}
		today = version{name: "today", source: repository}
		today.program, err = daemontest.Build(folder)
		return built, err
	})
	m.Run()
}

func buildRelease(commit, folder string) (version, error) {
	v := version{name: commit, source: folder, program: filepath.Join(folder, "tickd")}
	if err := testkit.Export(repository, commit, folder); err != nil {
		return v, err
	}
	_, err := output(folder, "go", "build", "-buildvcs=false", "-o", v.program, "./cmd/tickd")
	return v, err
}

func eachRelease(t *testing.T, test func(t *testing.T, release version)) {
	if !*enabled {
		t.Skip("run make compat")
	}
	built, err := buildAll()
	must(t, err)
	t.Parallel()
	for _, release := range built {
		t.Run(release.name, func(t *testing.T) { test(t, release) })
	}
}

// output runs a program in a folder, and returns what it printed.
func output(folder, program string, args ...string) (string, error) {
	command := exec.Command(program, args...)
	var stderr strings.Builder
	command.Dir, command.Stderr = folder, &stderr
	text, err := command.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w: %s", command, err, &stderr)
	}
	return string(text), err
}

// run runs one of tickd's commands, which must succeed.
func (v version) run(t *testing.T, args ...string) string {
	t.Helper()
	text, err := output(".", v.program, args...)
	must(t, err)
	return text
}

func (v version) start(t *testing.T, config string) *daemontest.Daemon {
	t.Helper()
	return daemontest.Exec(t, v.program, config)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
