package compat

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/tickd/tickd/internal/testkit/venuetest"
)

// addedFields are the times that an object of each type has gained since the first release.
var addedFields = map[string]string{"status": "since", "gap": "received"}

// sameObjects compares lines byte for byte, but for added fields that the release's line lacks.
func sameObjects(t *testing.T, todays, released string) {
	t.Helper()
	got, want := strings.Split(todays, "\n"), strings.Split(released, "\n")
	for kind, field := range addedFields {
		added := regexp.MustCompile(`,"` + field + `":"[^"]*"`)
		for i := range min(len(got), len(want)) {
			if strings.HasPrefix(got[i], `{"type":"`+kind+`"`) && !added.MatchString(want[i]) {
				got[i] = added.ReplaceAllString(got[i], "")
			}
		}
	}
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Fatalf("object %d is\n%.400s\nand the release's is\n%.400s", i+1, got[i], want[i])
		}
	}
	if len(got) != len(want) || len(want) < 10 {
		t.Errorf("got %d lines and the release %d, want as many, and at least 10", len(got), len(want))
	}
}

func TestReleasesRecordingDecodesAndReplaysAlike(t *testing.T) {
	eachRelease(t, func(t *testing.T, release version) {
		venue, folder := startVenue(t), t.TempDir()
		config := venue.feed() + "lines = 2\n"
		d := release.start(t, config)
		f := follow(t, venue, d.Public)
		f.catchUp() // so that the file opens with a checkpoint of all three streams
		d.Save(config + fmt.Sprintf("record = %q\n", folder))
		if status := d.Call("POST /v1/reload", nil); status != http.StatusOK {
			t.Fatalf("the reload gave %d", status)
		}
		f.catchUp()
		f.sitOutAnOutage()
		must(t, d.Stop())

		sameObjects(t, today.run(t, "decode", folder), release.run(t, "decode", folder))

		replay := func(v version) string {
			s := v.start(t, config+fmt.Sprintf("replay = %q\nspeed = 100\n", filepath.Join(folder, "x"))).Subscribe("x:*:*")
			var objects strings.Builder
			for range 3 {
				for _, m := range s.Until("ended") {
					if m.Type == "status" || m.Type == "gap" {
						fmt.Fprintln(&objects, m.Type, m.Stream, m.Seq, m.State, m.Reason, m.Missed)
					} else {
						must(t, json.NewEncoder(&objects).Encode(m))
					}
				}
			}
			return objects.String()
		}
		sameObjects(t, replay(today), replay(release))
	})
}

func TestCapturesDecodeAlike(t *testing.T) {
	eachRelease(t, func(t *testing.T, release version) {
		for _, r := range venuetest.Recordings(t) {
			t.Run(r.Name, func(t *testing.T) {
				args := []string{"decode", "--venue", r.Venue(), "--symbols", r.Symbols, r.Path}
				if r.Depth != 0 {
					args = append(args, "--depth", strconv.Itoa(r.Depth))
				}
				sameObjects(t, today.run(t, args...), release.run(t, args...))
			})
		}
	})
}
