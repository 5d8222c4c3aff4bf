package main

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

type result struct {
	code           int
	stdout, stderr string
}

func tickd(t *testing.T, args ...string) result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	code := run(t.Context(), args, &stdout, &stderr)
	return result{code, stdout.String(), stderr.String()}
}

// expect checks the code, the whole of standard output, and a part of standard error.
func (got result) expect(t *testing.T, want result) {
	t.Helper()
	if got.code != want.code || got.stdout != want.stdout || !strings.Contains(got.stderr, want.stderr) || want.stderr == "" && got.stderr != "" {
		t.Errorf("got exit %d, output\n%s\nand error output %q;\nwant exit %d, output\n%s\nand error output with %q",
			got.code, got.stdout, got.stderr, want.code, want.stdout, want.stderr)
	}
}

func save(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestBadUsageExitsWithTwoAndSaysWhatWouldWork(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("plain.jsonl", []byte(`{"time":"2026-01-05T14:30:00Z","data":"{}"}`), 0o600); err != nil {
		t.Fatal(err)
	}
	for line, want := range map[string]string{
		"stauts":                           "status",
		"run --confg x":                    "See 'tickd run --help'",
		"run my.toml":                      "--config my.toml",
		"run --config absent.toml":         "absent.toml: cannot read",
		"run --config=":                    "--config is empty",
		"tail":                             "name a stream",
		"tail BTC-USDT":                    "write feed:channel:symbol",
		"tail --url ftp://localhost a:b:c": "use http, https, ws or wss",
		"status --admin http://":           "write host:port",
		"ctl":                              "name an action and a path",
		"ctl restart feeds":                "use stop, start or crash",
		"ctl stop":                         "name one path",
		"decode --venue sim --symbols A-B": "name a capture",
		"decode --from noon plain.jsonl":   `--from is "noon"; write a time in UTC`,
		"decode --from 2026-01-05 14:30 plain.jsonl":              "in quotes",
		"decode --from 2026-01-05 --to 2026-01-05 x":              "--to is not after --from",
		"decode plain.jsonl":                                      "--venue is missing",
		"decode --venue sim plain.jsonl":                          "--symbols is missing",
		"decode --venue binanse --symbols A-B x":                  "binance",
		"decode --venue binance --symbols BTCUSDT x":              "write BTC-USDT",
		"decode --venue binance --symbols A-B --channels trade x": "trades",
		"decode --venue binance --symbols A-B --depth 7 x":        "no depth 7",
	} {
		t.Run(line, func(t *testing.T) {
			tickd(t, strings.Fields(line)...).expect(t, result{code: exitUsage, stderr: want})
		})
	}
}

func TestVersionCanBeSetWhenBuilding(t *testing.T) {
	version = "1.2.3"
	defer func() { version = "" }()
	want := result{stdout: "tickd 1.2.3 " + runtime.Version() + " " + runtime.GOOS + "/" + runtime.GOARCH + "\n"}
	tickd(t, "version").expect(t, want)
	tickd(t, "--version").expect(t, want)
}

func TestClosedPipeEndsACommandQuietly(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no EPIPE")
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	reader.Close()
	defer writer.Close()
	var stderr bytes.Buffer
	args := []string{"decode", "--venue", "binance", "--symbols", "BTC-USDT", "testdata/binance.jsonl"}
	if code := run(t.Context(), args, writer, &stderr); code != exitOK || stderr.Len() > 0 {
		t.Errorf("got exit %d and error output %q, want 0 and none", code, &stderr)
	}

	writer.Close()
	if code := run(t.Context(), args, writer, io.Discard); code != exitFailure {
		t.Errorf("exit after any other failure to write = %d, want %d", code, exitFailure)
	}
}
