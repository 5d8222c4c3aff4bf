package chaos

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"testing"
	"time"
)

// probeVariable makes the test binary time a URL, in place of running the tests.
const probeVariable = "TICKD_PROBE"

// timeAnswers asks for the URL all through loadSpan, and returns how long each answer took. It asks from another
// process, since in this one a request would wait its turn behind the mock venues.
func timeAnswers(t *testing.T, url string) (answers []time.Duration) {
	t.Helper()
	self, err := os.Executable()
	must(t, err)
	command := exec.CommandContext(t.Context(), self)
	command.Env, command.Stderr = append(os.Environ(), probeVariable+"="+url), os.Stderr
	output, err := command.Output()
	must(t, err)
	must(t, json.Unmarshal(output, &answers))
	return answers
}

func probe(url string) error {
	var answers []time.Duration
	client := http.Client{Timeout: loadSpan}
	for began := time.Now(); time.Since(began) < loadSpan; time.Sleep(100 * time.Millisecond) {
		asked := time.Now()
		reply, err := client.Get(url)
		if err != nil {
			return err
		}
		if reply.Body.Close(); reply.StatusCode != http.StatusOK {
			return fmt.Errorf("%s answered %s", url, reply.Status)
		}
		answers = append(answers, time.Since(asked))
	}
	return json.NewEncoder(os.Stdout).Encode(answers)
}
