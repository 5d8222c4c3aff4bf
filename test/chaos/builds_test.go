package chaos

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/tickd/tickd/internal/testkit"
)

const root = "../.."

// buildFolder lasts as long as the tests, which share their builds.
var buildFolder string

var errUnavailable = errors.New("this tickd is not to be had")

// A version is one tickd, built at most once as it is and once with hangs.
type version struct{ plain, withHangs func() (string, error) }

// subject is the tickd under test.
var subject = sync.OnceValue(func() version {
	if *against == "" {
		return versionIn(func() (string, error) { return root, nil })
	}
	if isCommit(*against) {
		return versionAt(*against)
	}
	return version{
		plain:     func() (string, error) { return filepath.Abs(*against) },
		withHangs: func() (string, error) { return "", fmt.Errorf("%w: hangs need its source", errUnavailable) },
	}
})

func versionAt(commit string) version {
	return versionIn(sync.OnceValues(func() (string, error) {
		folder, err := os.MkdirTemp(buildFolder, "source")
		if err != nil {
			return "", err
		}
		if !isCommit(commit) {
			return "", fmt.Errorf("%w: the git history lacks %s", errUnavailable, commit)
		}
		return folder, testkit.Export(root, commit, folder)
	}))
}

func isCommit(name string) bool {
	return exec.Command("git", "-C", root, "rev-parse", "--verify", name+"^{commit}").Run() == nil
}

func versionIn(source func() (string, error)) version {
	build := func(change func(folder string) (map[string]string, error)) func() (string, error) {
		return sync.OnceValues(func() (string, error) {
			folder, err := source()
			if err != nil {
				return "", err
			}
			files, err := change(folder)
			if err != nil {
				return "", err
			}
			return compile(folder, files)
		})
	}
	return version{build(func(string) (map[string]string, error) { return nil, nil }), build(addHangs)}
}

func (v version) program(t *testing.T) string { return built(t, v.plain) }

func built(t *testing.T, build func() (string, error)) string {
	t.Helper()
	program, err := build()
	if errors.Is(err, errUnavailable) {
		t.Skip(err)
	}
	must(t, err)
	return program
}

// compile builds the tickd in source as if its files, by their paths in there, had these texts.
func compile(source string, files map[string]string) (string, error) {
	folder, err := os.MkdirTemp(buildFolder, "build")
	if err != nil {
		return "", err
	}
	replace := map[string]string{}
	for path, text := range files {
		replace[path] = filepath.Join(folder, fmt.Sprint(len(replace), ".go"))
		if err := os.WriteFile(replace[path], []byte(text), 0o600); err != nil {
			return "", err
		}
	}
	program, overlay := filepath.Join(folder, "tickd"), filepath.Join(folder, "overlay.json")
	replacements, _ := json.Marshal(map[string]any{"Replace": replace}) // strings always encode
	if err := os.WriteFile(overlay, replacements, 0o600); err != nil {
		return "", err
	}
	// It links faster without debugging tables.
	command := exec.Command("go", "build", "-C", source, "-buildvcs=false", "-ldflags=-w", "-overlay", overlay, "-o", program, "./cmd/tickd")
	if output, err := command.CombinedOutput(); err != nil {
		return "", fmt.Errorf("tickd does not build: %w\n%s", err, output)
	}
	return program, nil
}
