package decode

import (
	"fmt"
	"strings"
	"testing"
)

func TestCaptureThatGivesNoDataSaysWhatWasPassedOver(t *testing.T) {
	var capture string
	for i, kind := range []string{"kline", "avgPrice", "kline"} {
		capture += fmt.Sprintf(`{"time":"2026-01-05T14:30:00Z","data":%q}`+"\n", fmt.Sprintf(`{"stream":"ab@%s","data":{"e":%[1]q,"E":%d,"s":"AB"}}`, kind, i))
	}
	expect(t, optionsFor(t, "A-B", capture+trade(0, "AB", 1, "5")), "waiting 1 live ended") // with no warning

	var warnings string
	options := optionsFor(t, "A-B", capture)
	options.Warn = func(warning string) { warnings += warning }
	expect(t, options, "waiting ended")
	for _, want := range []string{"no data came out of 3 frames", `2 like {"stream":"ab@kline"`, `1 like {"stream":"ab@avgPrice"`} {
		if !strings.Contains(warnings, want) {
			t.Errorf("warnings = %q, want %q among them", warnings, want)
		}
	}
}

func TestBinaryFramesAreCountedAndNotShown(t *testing.T) {
	var s sampler
	s.add([]byte("A\x00\x01\xff"))
	if got := s.summary(); !strings.HasSuffix(got, "Passed over:\n  1 binary") {
		t.Errorf("summary = %q, want only a count", got)
	}
}
