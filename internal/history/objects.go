package history

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tickd/tickd/market"
)

// History holds the protocol's own objects, so it takes any channel, and every node of a cluster has the same bytes.

func isGap(object []byte) bool     { return bytes.HasPrefix(object, []byte(`{"type":"gap"`)) }
func seqOf(object []byte) uint64   { return gjson.GetBytes(object, "seq").Uint() }
func epochOf(object []byte) string { return gjson.GetBytes(object, "epoch").Str }

// isCounted reports whether a gap says how many it stands for. Those could lie anywhere since the previous object.
func isCounted(gap []byte) bool { return gjson.GetBytes(gap, "missed").Exists() }

// timeOf returns a field in Unix nanoseconds, or 0 if the object lacks it.
func timeOf(object []byte, field string) int64 {
	at := gjson.GetBytes(object, field).Time()
	if at.IsZero() {
		return 0
	}
	return max(at.UnixNano(), 0)
}

func withEpoch(object []byte, epoch string) []byte {
	const key = `,"epoch":`
	grown := append(make([]byte, 0, len(object)+len(key)+len(epoch)+len(`""`)), object[:len(object)-1]...)
	return append(gjson.AppendJSONString(append(grown, key...), epoch), '}')
}

func withSpan(gap []byte, from, to int64) []byte {
	return fmt.Appendf(slices.Clip(gap[:len(gap)-1]), `,"from":%q,"to":%q}`, utc(from).Format(time.RFC3339Nano), utc(to).Format(time.RFC3339Nano))
}

func utc(at int64) time.Time { return time.Unix(0, at).UTC() }

// gapObject returns a gap that only history has. to is 0 while it lasts.
func gapObject(n name, reason string, from, to int64) []byte {
	gap := market.Message{Type: "gap", Stream: n.stream(), Simulated: n.isSimulated(), Received: utc(from), Reason: reason, From: utc(from)}
	if to != 0 {
		gap.To = utc(to)
	}
	object, _ := json.Marshal(gap) // it holds nothing that cannot be encoded
	return object
}

// placeOf returns where a gap stands among the objects: at its start, and if it has no seq, after all else of that time.
func placeOf(gap []byte) Position {
	if seq := seqOf(gap); seq != 0 {
		return Position{timeOf(gap, "from"), seq}
	}
	return Position{timeOf(gap, "from"), math.MaxUint64}
}
