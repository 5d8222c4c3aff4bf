// Package testkit has what all tests share. Its folders hold a mock venue, and rigs that run tickd,
// NATS and Node.
package testkit

import (
	"flag"
	"runtime"
	"strconv"
	"testing"
	"time"
)

// Patience is how long a test waits for anything.
const Patience = 30 * time.Second

// Eventually waits for a condition, described as a statement, and fails the test after Patience.
func Eventually(t testing.TB, statement string, holds func() bool) {
	t.Helper()
	if !Within(Patience, holds) {
		t.Fatalf("after %v it is still not so that %s", Patience, statement)
	}
}

// Overlap lets so many parallel tests run at once, unless there are more cores or -parallel says
// otherwise. It is for the TestMain of a package whose tests mostly wait.
func Overlap(tests int) {
	_ = flag.Set("test.parallel", strconv.Itoa(max(tests, runtime.GOMAXPROCS(0)))) // the flag takes any number
}

// Within reports whether the condition came to hold in that time. It is for callers that have more
// to say about a failure, or that are not on the test's goroutine.
func Within(limit time.Duration, holds func() bool) bool {
	for deadline := time.Now().Add(limit); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}
