package decode

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func secondsIn(second int) string {
	return opening.Add(time.Duration(second) * time.Second).Format(time.RFC3339)
}

// part returns a file of a run. It has a trade each second, whose id is that second.
func part(run string, number, first, last int) string {
	text := fmt.Sprintf(`{"time":%q,"kind":"recording","version":1,"run":%q,"part":%d,`+
		`"feed":{"name":"x","venue":"binance","symbols":["A-B"],"channels":["trades"],"quiet_after":"1m","max_lag":"0s"},`+
		`"checkpoint":{"connections":[{"conn":1}],"streams":[{"channel":"trades","symbol":"A-B","state":"live","sources":[{"conn":1}],"seq":%d}]}}`+"\n",
		secondsIn(first), run, number, first-1)
	for id := first; id <= last; id++ {
		text += strings.Replace(trade(time.Duration(id)*time.Second, "AB", id, "5"), "{", `{"conn":1,`, 1)
	}
	return text
}

func continuedAt(second int) string {
	return fmt.Sprintf(`{"time":%q,"kind":"continued"}`+"\n", secondsIn(second))
}

func afterAPowerCut(text string) string {
	var file bytes.Buffer
	zip := gzip.NewWriter(&file)
	_, _ = zip.Write([]byte(text)) // a buffer takes everything
	_ = zip.Flush()
	return file.String() + string(make([]byte, 4096))
}

func TestAFolderOfRecordingsGivesEachMomentOnce(t *testing.T) {
	for name, test := range map[string]struct {
		files         []string
		want, warning string
	}{
		"a second daemon takes over": {
			[]string{part("A", 1, 1, 3), part("B", 1, 2, 5)}, "waiting 1 live 2 3 stale waiting 4 live 5 ended", "covers a time",
		},
		"two daemons throughout": {
			[]string{part("A", 1, 1, 3) + continuedAt(4), part("B", 1, 2, 3) + continuedAt(4), part("B", 2, 4, 5), part("A", 2, 4, 5)},
			"waiting 1 live 2 3 4 5 ended", "covers a time",
		},
		"a copy": {[]string{part("A", 1, 1, 3), part("A", 1, 1, 3)}, "waiting 1 live 2 3 ended", "covers a time"},
		"a power cut": {
			[]string{afterAPowerCut(part("A", 1, 1, 2)), part("B", 1, 5, 5)}, "waiting 1 live 2 stale waiting gap 5 live ended", "cut short after line 3",
		},
		"times with a space": {[]string{strings.ReplaceAll(part("A", 1, 1, 1), "05T", "05 ")}, "waiting 1 live ended", ""},
	} {
		t.Run(name, func(t *testing.T) {
			folder, warnings := t.TempDir(), ""
			for i, text := range test.files {
				if err := os.WriteFile(filepath.Join(folder, fmt.Sprint(i, ".jsonl")), []byte(text), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			expect(t, Options{Paths: []string{folder}, Warn: func(warning string) { warnings += warning }}, test.want)
			if !strings.Contains(warnings, test.warning) {
				t.Errorf("warnings = %q, want %q", warnings, test.warning)
			}
		})
	}
}

func TestBadRecordingIsExplained(t *testing.T) {
	for text, want := range map[string]string{
		"": "no whole line",
		strings.Replace(part("A", 1, 1, 1), `"x"`, `"x:y"`, 1): `the feed's name is "x:y"`,
	} {
		if _, err := decode(t, Options{Paths: optionsFor(t, "", text).Paths}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v, want one with %q", err, want)
		}
	}
}
