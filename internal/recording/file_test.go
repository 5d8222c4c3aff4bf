package recording

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/recording/checkpoint"
)

const (
	headerStart = `{"time":"2026-01-05T14:30:00Z","kind":"recording","version":1,` +
		`"feed":{"name":"x","venue":"sim","quiet_after":"1m","max_lag":"0s"}`
	shortHeader = headerStart + "}\n"
	dataStart   = `{"time":"2026-01-05T14:30:01Z","data":"`
)

// deepHeader returns a header that is several buffers long, and its checkpoint.
func deepHeader() (header, state string) {
	levels := make([]string, 10_000)
	for i := range levels {
		levels[i] = fmt.Sprintf(`["%d.50","1"]`, i)
	}
	state = `{"new":[{}],"streams":[{"channel":"book","symbol":"A\"é","seq":18446744073709551615,"quote":null,` +
		`"sources":[{"conn":1,"book":{"asks":[` + strings.Join(levels, ",") + `]}}]}],"connections":[{"lag":{"least":[1,2,3]}}]}`
	return headerStart + `,"checkpoint":` + state + "}", state
}

// readLines reads a file to its end, with a limit on its lines.
func readLines(t *testing.T, content string, limit int) (lines []line, err error) {
	f, err := openFile(t.Context(), save(t, t.TempDir(), "x", content), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer f.close()
	for f.limit = limit; ; {
		l, err := f.next()
		if err != nil {
			return lines, err
		}
		lines = append(lines, l)
	}
}

func TestHeaderMayBeLongerThanAnyOtherLine(t *testing.T) {
	header, state := deepHeader()
	var want checkpoint.State
	if err := json.Unmarshal([]byte(state), &want); err != nil {
		t.Fatal(err)
	}
	lines, err := readLines(t, zipped(header+"\r\n"+first+"\ufeff"+header), bufferSize)
	if len(lines) != 3 || !reflect.DeepEqual(lines[0].header.State, &want) || !reflect.DeepEqual(lines[2].header.State, &want) {
		t.Errorf("got %d lines and %v, want 3, with the checkpoints as encoding/json reads them", len(lines), err)
	}
}

func TestLongHeaderThatIsCutOrBrokenIsToldAsAShortOneIs(t *testing.T) {
	header, _ := deepHeader()
	half, packed := header[:len(header)/2], zipped(header)
	for name, test := range map[string]struct{ content, want string }{
		"cut":          {half, "cut short"},
		"cut gzip":     {packed[:len(packed)*3/4], "cut short"},
		"power cut":    {half + strings.Repeat("\x00", 3*bufferSize), "cut short"},
		"broken line":  {half + "\n" + first, "x:1: "},
		"more follows": {header + first, "x:1: more follows"},
		"wrong type":   {strings.Replace(header, `"conn":1`, `"conn":"a"`, 1), `x:1: "conn" is "a"`},
		"later format": {strings.Replace(header, `"version":1,"feed":{`, `"version":9,"feed":[`, 1), "upgrade tickd"},
	} {
		if lines, err := readLines(t, test.content, maxLine); len(lines) > 0 || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: got %d lines and %v, want none and %q", name, len(lines), err, test.want)
		}
	}
}

// A gzip file may have many members, so a gigabyte costs the test no more than its first megabyte.
func TestSmallFileOfHugeContentIsRefusedEarly(t *testing.T) {
	const limit = 1 << 20
	for name, test := range map[string]struct {
		start, repeated, want string
		most                  uint64
	}{
		"message":          {dataStart, "a", "x:1: the line is longer than the limit of 1 MiB", 4 * limit},
		"own message":      {shortHeader + dataStart, "a", "x:2: the line is longer", 4 * limit},
		"control escapes":  {shortHeader + dataStart, `\u0000`, "x:2: the line is longer", 4 * limit},
		"zeros":            {first, "\x00", "x:2: the line is longer", 4 * limit},
		"line feeds":       {first, "\n", "a run of blank lines is longer", 4 * limit},
		"lines of spaces":  {first, strings.Repeat(" ", 999) + "\n", "a run of blank lines is longer", 4 * limit},
		"spaces in header": {headerStart, " ", "x:1: a value is longer", 4 * limit},
		"text in header":   {headerStart + `,"run":"`, "a", "x:1: a value is longer", 4 * limit},
		"empty streams":    {headerStart + `,"checkpoint":{"streams":[`, "{},", errOutOfProportion.Error(), 16 * limit},
	} {
		content := zipped(test.start) + strings.Repeat(zipped(strings.Repeat(test.repeated, 1<<20/len(test.repeated))), 1024)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := readLines(t, content, limit)
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc - uint64(len(content)); !strings.Contains(err.Error(), test.want) || allocated > test.most {
			t.Errorf("%s: got %v after allocating %d bytes, want %q within %d", name, err, allocated, test.want, test.most)
		}
	}
}

func TestLineWithinTheLimitCannotAskForTooMuch(t *testing.T) {
	withFeed := func(keys string) string { return strings.Replace(shortHeader, `"name"`, keys+`,"name"`, 1) }
	for content, want := range map[string]string{
		dataStart + `","deep":` + strings.Repeat("[", 1<<20) + "\n" + first: "exceeded max depth",
		withFeed(`"channels":["trades","trades"]`):                          `channel "trades" is repeated`,
		withFeed(`"channels":["other"]`):                                    "not one that sim has",
	} {
		if _, err := readLines(t, content, maxLine); !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v, want one with %q", err, want)
		}
	}
}

func TestMessageOfControlCharactersStaysAnUnreadableMessage(t *testing.T) {
	const limit = 4 * bufferSize
	var text strings.Builder
	w := NewWriter(&text)
	if err := w.Frame(&frame.Frame{Conn: 3, Data: append([]byte("{"), make([]byte, limit/2-100)...)}); err != nil || w.Flush() != nil {
		t.Fatal(err)
	}
	lines, err := readLines(t, shortHeader+text.String()+first, limit)
	if len(lines) != 3 || lines[1].Conn != 3 || string(lines[1].Data) != "{\x00" {
		t.Errorf("got %d lines and %v, want 3, the second with broken JSON from connection 3", len(lines), err)
	}
}

func TestReadingStopsWithItsContextThoughNoFrameComes(t *testing.T) {
	source, sink, err := os.Pipe()
	if err != nil || runtime.GOOS != "linux" {
		t.Skip("needs a pipe that has a path")
	}
	defer source.Close()
	defer sink.Close()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		_, _ = sink.WriteString(strings.Repeat("\n", 4*bufferSize)) // returns once most has been read
		cancel()
	}()
	reader := OpenFiles([]string{fmt.Sprint("/dev/fd/", source.Fd())}, Options{Context: ctx})
	defer reader.Close()
	if _, err := reader.Next(); !errors.Is(err, errInterrupted) {
		t.Errorf("error = %v, want %v", err, errInterrupted)
	}
}
