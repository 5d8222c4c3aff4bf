package recording

import (
	"math"
	"testing"
	"time"
)

func TestTimesAreReadAsPeopleTypeThem(t *testing.T) {
	at := time.Date(2026, 1, 5, 14, 30, 0, 0, time.UTC).UnixNano()
	for typed, want := range map[string]int64{
		"2026-01-05 14:30": at, " 2026-01-05  14:30:00 utc ": at, "2026-01-05t14:30z": at, "2026-01-05T14:30:00Z": at,
		"2026-01-05T09:30:00-05:00": at, "2026-01-05 9:30 -0500": at, "2026-01-05 14:30:00+00": at, "2026-01-05 20:00+05:30": at,
		"2026-01-05T14:30:00.000000007Z": at + 7, "2026-01-05": at - int64(14*time.Hour+30*time.Minute),
		"9999-12-31": math.MaxInt64, "1970-01-01": 1,
		// These are refused.
		"": 0, "14:30": 0, "01/05/2026": 0, "1767623400": 0, "2026-02-30": 0, "2026-01-05 25:00": 0, "2026-01-05 14:30 EST": 0, "2026-01-05-14:30": 0,
	} {
		if got, err := ParseTime(typed); got != want || (err != nil) != (want == 0) {
			t.Errorf("ParseTime(%q) = %d, %v; want %d", typed, got, err, want)
		}
	}
}
