package e2e

import (
	"bytes"
	"os"
	"testing"
)

// One call of text/template makes the linker keep every method, which adds a fifth to the program and to
// the memory of an idle daemon.
func TestProgramIsLinkedWithoutTemplates(t *testing.T) {
	t.Parallel()
	binary, err := os.ReadFile(program(t))
	must(t, err)
	if bytes.Contains(binary, []byte("text/template.(*state).evalField")) {
		t.Error("the program runs templates; `go build -ldflags=-dumpdep` shows where")
	}
}
