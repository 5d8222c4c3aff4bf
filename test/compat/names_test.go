package compat

import (
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/tickd/tickd/internal/testkit/daemontest"
)

var apidiff = flag.String("apidiff", "apidiff", "the path of golang.org/x/exp/cmd/apidiff")

func TestLibrariesKeepTheirAPI(t *testing.T) {
	eachRelease(t, func(t *testing.T, release version) {
		for _, library := range []string{"./client", "./market", "./supervise"} {
			released := filepath.Join(t.TempDir(), "api")
			_, err := output(release.source, *apidiff, "-w", released, library)
			must(t, err)
			changes, err := output(today.source, *apidiff, "-incompatible", released, library)
			if must(t, err); changes != "" {
				t.Errorf("%s has incompatible changes:\n%s", library, changes)
			}
		}
	})
}

// A release's files in testdata use every key that it had, which its own examples do not.
func TestConfigsGiveTheSameStreams(t *testing.T) {
	files := t.TempDir()
	cert, key := daemontest.SelfSigned(t)
	must(t, os.WriteFile(filepath.Join(files, "cert.pem"), cert, 0o600))
	must(t, os.WriteFile(filepath.Join(files, "key.pem"), key, 0o600))
	variables := []string{
		"FILES=" + files, "LISTEN=127.0.0.1:8090", "ADMIN_LISTEN=127.0.0.1:8091", "NODE=a", "TICKD_ADMIN_TOKEN=a-token-for-these-tests",
	}
	eachRelease(t, func(t *testing.T, release version) {
		paths := []string{filepath.Join(release.source, "config.toml")}
		for _, pattern := range []string{release.source + "/deploy/*.toml", release.source + "/deploy/*/*.toml", "testdata/" + release.name + "/*.toml"} {
			found, _ := filepath.Glob(pattern) // the pattern is valid
			paths = append(paths, found...)
		}
		for _, path := range paths {
			check := func(v version) string {
				streams, err := output(".", "env", slices.Concat(variables, []string{v.program, "check", "--config", path})...)
				must(t, err)
				return streams
			}
			if got, want := check(today), check(release); got != want {
				t.Errorf("%s gives\n%swant\n%s", path, got, want)
			}
		}
	})
}

func expectAllKept(t *testing.T, todays, released []string) {
	t.Helper()
	if len(released) == 0 {
		t.Error("found none in the release")
	}
	for _, name := range released {
		if !slices.Contains(todays, name) {
			t.Errorf("%s is gone", name)
		}
	}
}

func TestCommandsAndFlagsStay(t *testing.T) {
	eachRelease(t, func(t *testing.T, release version) {
		names := func(v version) (names []string) {
			complete := func(args ...string) []string { // as a shell does
				return regexp.MustCompile(`(?m)^[-a-z]+`).FindAllString(v.run(t, append([]string{"__complete"}, args...)...), -1)
			}
			for _, command := range complete("") {
				for _, option := range complete(command, "-") {
					names = append(names, command+" "+option)
				}
			}
			return names
		}
		expectAllKept(t, names(today), names(release))
	})
}

func TestMetricsKeepTheirNamesTypesAndLabels(t *testing.T) {
	eachRelease(t, func(t *testing.T, release version) {
		names := func(v version) []string {
			venue := startVenue(t)
			d := v.start(t, clusterTable(t)+venue.feed()+fmt.Sprintf("record = %q\n", t.TempDir()))
			follow(t, venue, d.Public).catchUp()
			reply, err := http.Get("http://" + d.Admin + "/metrics")
			must(t, err)
			defer reply.Body.Close()
			text, err := io.ReadAll(reply.Body)
			must(t, err)
			unlabelled := regexp.MustCompile(`="(\\.|[^"])*"`).ReplaceAllString(string(text), "")
			found := regexp.MustCompile(`(?m)^# TYPE tickd_.*|^tickd_\S+`).FindAllString(unlabelled, -1)
			slices.Sort(found)
			return slices.Compact(found)
		}
		expectAllKept(t, names(today), names(release))
	})
}
