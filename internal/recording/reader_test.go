package recording

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

const (
	first  = `{"time":"2026-01-05T14:30:00.1Z","data":"{\"s\":\"é\"}"}` + "\n"
	second = `{"time":"2026-01-05T14:30:00.2Z","url":"https://venue.example/depth","data":"book"}` + "\n"
	third  = `{"time":"2026-01-05T16:30:07.600000001+01:00","data":"late","other":1}` + "\n"
	sample = first + second + third
)

var sampleFrames = []string{
	"14:30:00.1 opened", "14:30:00.1 subscribed [{trades A-B}]", `14:30:00.1 data {"s":"é"}`,
	"14:30:00.2 reply https://venue.example/depth book",
	"15:30:07.5 tick", "15:30:07.600000001 data late", "15:30:07.600000001 ended",
}

func zipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, text) // a buffer takes everything
	w.Close()
	return out.String()
}

func save(t testing.TB, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func show(f frame.Frame) string {
	text := time.Unix(0, f.Time).UTC().Format("15:04:05.999999999 ")
	switch f.Kind {
	case frame.Data:
		return text + "data " + string(f.Data)
	case frame.Reply:
		return text + "reply " + f.URL + " " + string(f.Data)
	case frame.Subscribed:
		return text + fmt.Sprint("subscribed ", f.Topics)
	}
	return text + map[frame.Kind]string{frame.Opened: "opened", frame.Tick: "tick", frame.Ended: "ended", frame.Lost: "lost"}[f.Kind]
}

// read shows the frames only at the end, to prove that none is overwritten by the next.
func read(t *testing.T, path string) (shown, warnings []string, err error) {
	t.Helper()
	r, err := Open(path, Options{
		Conn: 7, Topics: []venue.Topic{{Channel: market.Trades, Symbol: "A-B"}},
		Warn: func(warning string) { warnings = append(warnings, warning) },
	})
	if err != nil {
		return nil, nil, err
	}
	defer r.Close()
	var frames []frame.Frame
	frame, err := r.Next()
	for ; err == nil; frame, err = r.Next() {
		frames = append(frames, frame)
	}
	for _, frame := range frames {
		if frame.Conn != 7 {
			t.Errorf("%s has connection %d, want 7", show(frame), frame.Conn)
		}
		shown = append(shown, show(frame))
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return shown, warnings, err
}

func TestCaptureReadsTheSameHoweverItWasSaved(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)
	if err != nil {
		t.Fatal(err)
	}
	for name, content := range map[string]string{
		"plain":            sample,
		"gzip":             zipped(sample),
		"joined gzip":      zipped(first) + zipped(second+third),
		"BOM":              "\ufeff" + sample,
		"joined with BOMs": "\ufeff" + first + "\ufeff" + second + third,
		"UTF-16":           utf16,
		"CRLF":             strings.ReplaceAll(sample, "\n", "\r\n"),
		"blank lines":      "\n" + strings.ReplaceAll(sample, "\n", " \n\t\n"),
		"space in times":   strings.ReplaceAll(sample, "05T", "05 "),
		"zone as +0100":    strings.ReplaceAll(sample, "+01:00", "+0100"),
		"no last newline":  strings.TrimSpace(sample),
	} {
		got, warnings, err := read(t, save(t, t.TempDir(), "x", content))
		if err != nil || warnings != nil || !slices.Equal(got, sampleFrames) {
			t.Errorf("%s: got %q, warnings %q, error %v; want %q", name, got, warnings, err, sampleFrames)
		}
	}
}

func TestFolderIsOneConnectionInNameOrder(t *testing.T) {
	dir := t.TempDir()
	save(t, dir, "b.JSONL", second+third)
	save(t, dir, "a.jsonl.gz", zipped(first))
	save(t, dir, "c.jsonl.gz", "")
	save(t, dir, "._a.jsonl.gz", "what macOS leaves")
	save(t, dir, "notes.txt", "not a capture")
	if got, _, err := read(t, dir); err != nil || !slices.Equal(got, sampleFrames) {
		t.Errorf("got %q, %v; want %q", got, err, sampleFrames)
	}
}

func TestFileCutAnywhereGivesItsWholeLinesAndAWarning(t *testing.T) {
	dir := t.TempDir()
	for size := len(first) + 1; size < len(first+second)-1; size++ {
		got, warnings, err := read(t, save(t, dir, "x", sample[:size]))
		want := append(sampleFrames[:3:3], "14:30:00.1 ended")
		if err != nil || !slices.Equal(got, want) || len(warnings) != 1 || !strings.Contains(warnings[0], "after line 1") {
			t.Fatalf("%d bytes: got %q, warnings %q, error %v; want %q and a warning", size, got, warnings, err, want)
		}
	}
	whole := zipped(sample)
	for size := len(gzipMagic); size < len(whole); size++ {
		got, warnings, err := read(t, save(t, dir, "x", whole[:size]))
		if err != nil || len(warnings) != 1 || !slices.Equal(got[:len(got)-1], sampleFrames[:len(got)-1]) {
			t.Fatalf("%d gzipped bytes: got %q, warnings %q, error %v; want the first frames and a warning", size, got, warnings, err)
		}
	}
}

func TestCutInTheMiddleOfAFolderIsMarkedAsALoss(t *testing.T) {
	dir := t.TempDir()
	save(t, dir, "a.jsonl", first+second[:20])
	save(t, dir, "b.jsonl", third)
	want := slices.Clone(sampleFrames)
	want[3] = "14:30:00.1 lost"
	if got, _, err := read(t, dir); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestBadCaptureIsAnErrorThatSaysWhereAndWhy(t *testing.T) {
	corrupt := []byte(zipped(sample))
	corrupt[len(corrupt)-6]++
	for content, want := range map[string]string{
		"": "x: the capture is empty",
		first + "\n" + second[:20] + "\n" + third: "x:3: the line ends in the middle",
		first + "{time: 1}\n":                     "x:2: not JSON",
		"time,data":                               `x:1: found "time,data"`,
		strings.ReplaceAll(sample, "\n", "\r"):    "x:1: more follows the object",
		`{"time":"2026-01-05T14:30:00"}`:          "with a zone",
		`{"data":"a"}`:                            `x:1: the key "time" is missing`,
		`{"time":1767623400,"data":"a"}`:          `x:1: "time" is 1767623400; it must be in RFC 3339`,
		`{"time":"0001-01-01T00:00:00Z"}`:         "between the years",
		first[:33] + `"data":{"s":1}}`:            `x:1: "data" is {"s":1}; it must be`,
		first[:33] + `"data":"","url":1}`:         `x:1: "url" is 1`,
		string(corrupt):                           "invalid checksum",
	} {
		if _, _, err := read(t, save(t, t.TempDir(), "x", content)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: error = %v, want one with %q", content, err, want)
		}
	}
	if _, _, err := read(t, t.TempDir()); err == nil || !strings.Contains(err.Error(), "no .jsonl") {
		t.Errorf("empty folder: error = %v, want one that names the suffix", err)
	}
}

func TestLongLineIsReadWholeUpToTheLimit(t *testing.T) {
	data := strings.Repeat("0123456789", bufferSize/2)
	line := first[:33] + `"data":"` + data + `"}`
	f, err := openFile(t.Context(), save(t, t.TempDir(), "x", line+"\n"+line+" \n"), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer f.close()
	f.limit = len(line)
	if frame, err := f.next(); err != nil || string(frame.Data) != data {
		t.Errorf("at the limit: got %d bytes, %v; want %d", len(frame.Data), err, len(data))
	}
	if _, err := f.next(); !errors.Is(err, errTooLong) || !strings.Contains(err.Error(), "x:2:") {
		t.Errorf("past the limit: error = %v, want line 2: %v", err, errTooLong)
	}
}
