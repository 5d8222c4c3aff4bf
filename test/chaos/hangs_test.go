package chaos

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/tickd/tickd/internal/testkit"
)

// hangPoints are a method of each stage, and where to look for it. Ledger is the validator's name in
// the first release. Each call passes a frame or a feed's name, so that nothing hangs on a neighbour, where
// no client would see it.
var hangPoints = []struct{ stage, files, method, call string }{
	{"parser", "internal/venue/scan/*.go", `\*decoder\) Decode`, "hangIfArmed(string(frame))"},
	{"validator", "internal/[lv]*/*.go", `\*(Validator|Ledger)\) Check`, "if feed := $receiver.Feed(); feed != nil { hangIfArmed(feed.Name) }"},
	{"broadcaster", "broadcast/*.go", `\*Hub\) Publish`, "hangIfArmed($parameter.Feed.Name)"},
}

// hangSource joins the package of each hang point. The one caller that finds STAGE.armed beside the
// config file renames it, and hangs for as long as STAGE.hung is there.
const hangSource = `%s

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

var hangPath = filepath.Join(filepath.Dir(os.Args[len(os.Args)-1]), %q)

func hangIfArmed(frameOrFeed string) {
	isNeighbour := strings.Contains(frameOrFeed, "NOISE") || strings.HasPrefix(frameOrFeed, "flooded-") || frameOrFeed == "deep"
	if !isNeighbour && syscall.Rename(hangPath+".armed", hangPath+".hung") == nil {
		for syscall.Access(hangPath+".hung", 0) == nil {
			time.Sleep(5 * time.Millisecond)
		}
	}
}
`

var packageClause = regexp.MustCompile(`(?m)^package \w+`)

// addHangs returns the files that make the tickd in source able to hang, by their paths in there.
func addHangs(source string) (map[string]string, error) {
	files := map[string]string{}
	for _, point := range hangPoints {
		opening, before := regexp.MustCompile(`(?m)^func \((?P<receiver>\w+) `+point.method+`\((?P<parameter>\w+).*\{$`), len(files)
		paths, _ := fs.Glob(os.DirFS(source), point.files) // the pattern is valid
		for _, path := range paths {
			text, err := os.ReadFile(filepath.Join(source, path))
			if err != nil {
				return nil, err
			}
			if opening.Match(text) {
				files[path] = opening.ReplaceAllString(string(text), "$0 "+point.call+";")
				files[filepath.Join(filepath.Dir(path), "hang_if_armed.go")] = fmt.Sprintf(hangSource, packageClause.Find(text), point.stage)
			}
		}
		if len(files) == before {
			return nil, fmt.Errorf("%s has no method %s; bring the hang point up to date", point.files, point.method)
		}
	}
	return files, nil
}

// hang returns once a goroutine hangs in the stage.
func (s *storm) hang(stage string) (wake func()) {
	path := filepath.Join(filepath.Dir(s.daemon.Path), stage)
	must(s.t, os.WriteFile(path+".armed", nil, 0o600))
	testkit.Eventually(s.t, "the "+stage+" hangs", func() bool {
		_, err := os.Stat(path + ".hung")
		return err == nil
	})
	return func() { must(s.t, os.Remove(path+".hung")) }
}

// hangAndWake also requires word of the hang while it lasts, which the checks of age cannot if
// tickd falls silent. A decoder must hold up no feed but its own.
func (s *storm) hangAndWake(stage string) {
	defer s.hang(stage)()
	s.pass(tooLate)
	var down []string
	if !testkit.Within(patience, func() bool {
		down = s.feedsDown()
		return len(down) == 1 || len(down) > 1 && stage != "parser" || s.Err() != nil
	}) {
		s.fail(fmt.Errorf("with the %s hung, the feeds that are not live are %q", stage, down))
	}
}

// hangAndCrash wakes the old run once its replacement is at work.
func (s *storm) hangAndCrash(stage string) {
	defer s.hang(stage)()
	s.pass(time.Second)
	path := "pipeline/" + stage
	before, isRepeat := s.daemon.Child(path).Starts, time.Since(s.hungCrash) < quarantineWindow
	s.control("crash", path, "hung stage crashed")
	if !testkit.Within(patience, func() bool { return s.daemon.Child(path).Starts > before || s.Err() != nil }) {
		s.fail(fmt.Errorf("the hung %s was crashed, and has not started again", stage))
	}
	s.hungCrash = time.Now()
	if s.pass(time.Second); isRepeat {
		s.liftQuarantines()
	}
}

// quarantineWindow is how soon a second crash with a feed's data in hand shuts that feed out.
const quarantineWindow = time.Minute

// liftQuarantines does what the manual asks of an operator.
func (s *storm) liftQuarantines() {
	var report []struct {
		Name        string
		Quarantined bool
	}
	s.daemon.Call("GET /v1/feeds", &report)
	for _, feed := range report {
		if feed.Quarantined {
			s.control("stop", "feeds/"+feed.Name, "quarantined feed stopped")
			s.control("start", "feeds/"+feed.Name, "quarantined feed started")
		}
	}
}

// feedsDown names those of which some client holds a stream as neither live nor quiet.
func (s *storm) feedsDown() []string {
	down := map[string]bool{}
	for _, c := range s.clients {
		c.inspect(func(v *view) error {
			if v.listing.symbol != spare && !v.isActionable() {
				down[v.venue.Name] = true
			}
			return nil
		})
	}
	return slices.Sorted(maps.Keys(down))
}
