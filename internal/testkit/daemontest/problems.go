package daemontest

import (
	"slices"
	"strings"

	"github.com/tickd/tickd/internal/admin/problem"
	"github.com/tickd/tickd/internal/testkit"
)

// AwaitProblems waits until /v1/problems has just those kinds, in that order, and returns it.
func (d *Daemon) AwaitProblems(kinds string) (list []problem.Problem) {
	d.t.Helper()
	if !testkit.Within(Patience, func() bool {
		list = nil
		d.Call("GET /v1/problems", &list)
		return list != nil && slices.EqualFunc(list, strings.Fields(kinds), func(p problem.Problem, kind string) bool { return string(p.Kind) == kind })
	}) {
		d.t.Fatalf("the problems are %+v, want [%s]", list, kinds)
	}
	return list
}
