package recording

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

func TestFramesAreReadAsTheyWereWritten(t *testing.T) {
	topic := venue.Topic{Channel: market.Books, Symbol: "A-B"}
	from := &file{own: true, limit: maxLine}
	for _, want := range []frame.Frame{
		{Conn: 1, Data: []byte("prompt")},
		{Conn: 1, Data: []byte("late"), Waited: 1<<53 + 1},
		{Conn: 1, Data: []byte("\xff"), Waited: -time.Millisecond},
		{Kind: frame.Reply, Conn: 2, Data: []byte("{}"), Detail: &frame.Detail{URL: "u"}},
		{Kind: frame.Reply, Conn: 2, Data: []byte(`{"line":7}`), Detail: &frame.Detail{URL: "u", Line: 1, Fetch: venue.Fetch{Kind: venue.Snapshot, Topic: topic}}},
		{Kind: frame.Pong, Conn: 3, Waited: time.Second, Detail: &frame.Detail{}},
		{Kind: frame.CaughtUp, Detail: &frame.Detail{Reason: "tickd is behind"}},
		{Kind: frame.Dropped, Conn: 3, Detail: &frame.Detail{Line: 1, URL: "u", Reason: "r", Heard: 5, Topics: []venue.Topic{topic}}},
	} {
		want.Time = 1767623400000000001
		var text strings.Builder
		w := NewWriter(&text)
		if err := w.Frame(&want); err != nil || w.Flush() != nil {
			t.Fatal(err)
		}
		if got, err := parseLine([]byte(text.String()), from); err != nil || !reflect.DeepEqual(got.Frame, want) {
			t.Errorf("%s was read as %+v with %+v, %v; want %+v with %+v", &text, got.Frame, got.Detail, err, want, want.Detail)
		}
		if strings.Contains(text.String(), `"waited"`) != (want.Waited != 0) {
			t.Errorf("wrote %s; want the key waited only if it is not 0", &text)
		}
	}
}

func BenchmarkWriteAndRead(b *testing.B) {
	message := frame.Frame{Conn: 1, Time: 1767623400000000001, Data: []byte(`{"e":"trade","s":"BTCUSDT","t":72,"p":"115","q":"1","T":1767621600000,"m":true}`)}
	from := &file{own: true, limit: maxLine}
	var text strings.Builder
	w := NewWriter(&text)
	for b.Loop() {
		text.Reset()
		if err := w.Frame(&message); err != nil || w.Flush() != nil {
			b.Fatal(err)
		}
		if _, err := parseLine([]byte(text.String()), from); err != nil {
			b.Fatal(err)
		}
	}
}
