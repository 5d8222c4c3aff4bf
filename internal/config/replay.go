package config

import (
	"strconv"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/tickd/tickd/feed"
	"github.com/tickd/tickd/internal/recording"
)

func readReplay(t *feedTable, f *Feed) {
	f.Replay, f.Speed = t.existingPath("replay"), readSpeed(t)
	f.Window = recording.Window{From: t.time("replay_from"), To: t.time("replay_to")}
	for _, key := range []string{"speed", "replay_from", "replay_to"} {
		if t.has(key) && !t.has("replay") {
			t.invalid(t.line(key), "%s is set, but replay is not; name a capture to replay, or remove %[1]s", key)
		}
	}
	if f.Window.IsEmpty() {
		t.invalid(t.line("replay_to"), "replay_to is not after replay_from; a date alone stands for the start of its day")
	}
	if f.Speed == feed.MaxSpeed && t.clustered {
		t.invalid(t.line("speed"), `speed is "max", but in a cluster a feed cannot see how fast other nodes' subscribers read; write a number`)
	}
}

func readSpeed(t *feedTable) float64 {
	parse := func(typed string) (float64, error) {
		if fold(typed) == "max" {
			return feed.MaxSpeed, nil
		}
		return strconv.ParseFloat(typed, 64)
	}
	return readScalar(t.table, "speed", `a number from 0.001 to 1000000, or "max"`, 1, parse, func(speed float64) bool {
		return 0.001 <= speed && speed <= 1e6 || speed == feed.MaxSpeed
	})
}

// time returns a string, or one of TOML's own dates, in Unix nanoseconds. It is 0 if the key is absent.
func (t *table) time(key string) int64 {
	var s text
	var ok bool
	if n := t.node.latest(key); n != nil && (n.kind == unstable.DateTime || n.kind == unstable.LocalDateTime || n.kind == unstable.LocalDate) {
		t.get(key)
		s, ok = text{n.text, n.text, n.line}, true
	} else {
		s, ok = t.text(key)
	}
	at, err := recording.ParseTime(s.value)
	if ok && err != nil {
		t.invalid(s.line, "%s is %s; %v", key, s, err)
	}
	return at
}
