// Package nodetest runs JavaScript tests from Go tests, which start the daemons for them.
package nodetest

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

const patience = 9 * time.Minute

// Require skips the test unless Node and the repository's npm packages are installed.
func Require(t *testing.T) {
	t.Helper()
	goMod, _ := exec.Command("go", "env", "GOMOD").Output()
	_, missing := os.Stat(filepath.Join(filepath.Dir(string(goMod)), "node_modules")) // tells Go's test cache to watch it
	if missing != nil || exec.Command("node", "-e", `require.resolve("ws"); require.resolve("playwright-core")`).Run() != nil {
		t.Skip("install Node 20 or later, and run npm ci in the repository's root")
	}
}

// Run runs a file of node:test tests, with variables such as NAME=value added to its environment.
func Run(t *testing.T, script string, variables ...string) {
	t.Helper()
	if _, err := os.ReadDir(filepath.Dir(script)); err != nil { // so that an edit there voids a cached result
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	command := exec.CommandContext(ctx, "node", "--test-reporter=spec", script)
	command.Env, command.WaitDelay = append(os.Environ(), variables...), time.Second
	output, err := command.CombinedOutput()
	t.Logf("%s:\n%s", script, output)
	if err != nil {
		t.Errorf("node: %v", err)
	}
}
