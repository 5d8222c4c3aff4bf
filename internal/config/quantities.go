package config

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/tickd/tickd/internal/venue"
)

const (
	day         = 24 * time.Hour
	maxDuration = 365 * day
	maxSize     = min(1<<40, math.MaxInt)
)

// scalar returns a number or a boolean as text. It may be quoted, so that ${NAME} works for it too.
func (t *table) scalar(key, want string) (text, bool) {
	n := t.get(key)
	switch {
	case n == nil:
		return text{}, false
	case n.kind == unstable.String:
		return t.expand(key, n)
	case n.kind == unstable.Integer:
		if whole, err := strconv.ParseInt(n.text, 0, 64); err == nil {
			return text{strconv.FormatInt(whole, 10), n.text, n.line}, true
		}
		fallthrough
	case n.kind == unstable.Float, n.kind == unstable.Bool:
		return text{n.text, n.text, n.line}, true
	}
	t.malformed(n.line, "%s is %s; write %s", key, n.describe(), want)
	return text{}, false
}

// readScalar parses a scalar. Text that does not parse is of the wrong type.
func readScalar[T any](t *table, key, want string, fallback T, parse func(string) (T, error), inRange func(T) bool) T {
	s, ok := t.scalar(key, want)
	if !ok {
		return fallback
	}
	value, err := parse(s.value)
	switch {
	case err != nil && !s.fromEnvironment():
		t.malformed(s.line, "%s is %s; write %s", key, s, want)
	case err != nil || !inRange(value):
		t.invalid(s.line, "%s is %s; write %s", key, s, want)
	default:
		return value
	}
	return fallback
}

func (t *table) boolean(key string, fallback bool) bool {
	return readScalar(t, key, "true or false", fallback, strconv.ParseBool, func(bool) bool { return true })
}

func (t *table) integer(key string, fallback, least, most int) int {
	want := fmt.Sprintf("a whole number from %d to %d", least, most)
	return readScalar(t, key, want, fallback, strconv.Atoi, func(n int) bool { return least <= n && n <= most })
}

func (t *table) number(key string, fallback, least, most float64) float64 {
	want := "a number from " + humanize.Ftoa(least) + " to " + humanize.Ftoa(most)
	parse := func(s string) (float64, error) { return strconv.ParseFloat(s, 64) }
	return readScalar(t, key, want, fallback, parse, func(n float64) bool { return least <= n && n <= most })
}

// quantity returns a string that should carry a unit, such as the one given.
func (t *table) quantity(key, unit string) (text, bool) {
	if n := t.node.latest(key); n != nil && (n.kind == unstable.Integer || n.kind == unstable.Float) {
		t.get(key)
		t.malformed(n.line, `%s is %.30s, with no unit; write it in quotes with one, as in "%.30s%s"`, key, n.text, n.text, unit)
		return text{}, false
	}
	return t.text(key)
}

// duration returns a span of at least a millisecond.
func (t *table) duration(key string, fallback time.Duration) time.Duration {
	return t.durationFrom(key, fallback, time.Millisecond)
}

// durationOrOff also takes "0s".
func (t *table) durationOrOff(key string, fallback time.Duration) time.Duration {
	return t.durationFrom(key, fallback, 0)
}

func (t *table) durationFrom(key string, fallback, least time.Duration) time.Duration {
	s, ok := t.quantity(key, "s")
	if !ok {
		return fallback
	}
	span, err := ParseDuration(s.value)
	switch {
	case err != nil:
		t.invalid(s.line, `%s is %s; write a number and a unit (ms, s, m, h or d), as in "15s" or "1h30m"`, key, s)
	case span < least || span > maxDuration:
		t.invalid(s.line, `%s is %s; write a duration from "%s" to "%dd"`, key, s, least, maxDuration/day)
	default:
		return span
	}
	return fallback
}

var inDays = regexp.MustCompile(`^([\d.]+)d([\d.].*)?$`)

// ParseDuration is time.ParseDuration, with days of 24 hours in front if there are any.
func ParseDuration(typed string) (time.Duration, error) {
	typed = squeeze(typed)
	match := inDays.FindStringSubmatch(typed)
	if match == nil {
		return time.ParseDuration(typed)
	}
	// The days are read as hours, and those 24 times over let time.ParseDuration see any overflow.
	return time.ParseDuration(strings.Repeat(match[1]+"h", 24) + match[2])
}

// size returns a number of bytes.
func (t *table) size(key string, fallback int, least uint64) int {
	s, ok := t.quantity(key, "MiB")
	if !ok {
		return fallback
	}
	return t.sizeOf(key, s, fallback, least)
}

func (t *table) sizeOf(key string, s text, fallback int, least uint64) int {
	bytes, err := humanize.ParseBytes(s.value)
	switch {
	case err != nil || strings.Contains(s.value, ","): // humanize would read 1,5MiB as 15
		t.invalid(s.line, `%s is %s; write a number and a unit, as in "8MiB" or "1.5GB"`, key, s)
	case bytes < least || bytes > maxSize:
		t.invalid(s.line, "%s is %s; write a size from %q to %q", key, s, humanize.IBytes(least), humanize.IBytes(maxSize))
	default:
		return int(bytes)
	}
	return fallback
}

// rate reads "300/5m" or "10/s".
func (t *table) rate(key string, fallback venue.Rate) venue.Rate {
	s, ok := t.quantity(key, "/1m")
	if !ok {
		return fallback
	}
	number, span, _ := strings.Cut(squeeze(s.value), "/")
	if !strings.ContainsAny(span, "0123456789") {
		span = "1" + span
	}
	count, countErr := strconv.Atoi(number)
	per, spanErr := ParseDuration(span)
	if countErr != nil || spanErr != nil || count < 1 || count > 1e6 || per < time.Millisecond || per > maxDuration {
		t.invalid(s.line, `%s is %s; write a count from 1 to 1000000 and a duration, as in "300/5m"`, key, s)
		return fallback
	}
	return venue.Rate{Count: count, Per: per}
}

// squeeze turns "15 S" into "15s".
func squeeze(s string) string { return strings.ToLower(strings.Join(strings.Fields(s), "")) }
