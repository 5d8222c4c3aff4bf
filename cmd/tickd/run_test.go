package main

import (
	"fmt"
	"net"
	"path/filepath"
	"strings"
	"testing"
)

const oneFeed = `
[[feed]]
name = "demo"
venue = "sim"
symbols = ["btc/usd"]
`

func TestCheckListsTheStreamsOfTheFileNamedOrNearby(t *testing.T) {
	path := save(t, "config.toml", oneFeed)
	want := result{stdout: "demo:trades:BTC-USD\ndemo:quotes:BTC-USD\n"}
	tickd(t, "check", "--config", path).expect(t, want)
	t.Chdir(filepath.Dir(path))
	tickd(t, "check").expect(t, want)
}

func TestCheckWithNoFileSaysThatItListsTheSimulator(t *testing.T) {
	t.Chdir(t.TempDir())
	got := tickd(t, "check")
	if got.code != exitOK || !strings.HasPrefix(got.stdout, "sim:trades:") || !strings.Contains(got.stderr, "simulated") {
		t.Errorf("got %+v, want the simulator's streams and a note", got)
	}
}

func TestCheckTellsAnEdgeFromAFileThatServesNothing(t *testing.T) {
	tickd(t, "check", "--config", save(t, "edge.toml", "[cluster]\nnats = 'nats://127.0.0.1:1'")).expect(t, result{stderr: "makes an edge"})
	tickd(t, "check", "--config", save(t, "idle.toml", oneFeed+"enabled = false")).expect(t, result{stderr: "enables no feed"})
}

func TestBadConfigExitsWithTwoAndNeverFallsBackToTheSimulator(t *testing.T) {
	t.Chdir(filepath.Dir(save(t, "config.toml", oneFeed+"timeuot = 1\n")))
	for _, command := range []string{"check", "run"} {
		tickd(t, command).expect(t, result{code: exitUsage, stderr: "config.toml:6:"})
	}
}

func TestDaemonThatCannotStartExitsWithOneAndNamesTheCause(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	path := save(t, "config.toml", fmt.Sprintf("[server]\nlisten = %q\n[admin]\nlisten = \"127.0.0.1:0\"\n%s", taken.Addr(), oneFeed))
	tickd(t, "run", "--config", path).expect(t, result{code: exitFailure, stderr: taken.Addr().String()})
}
