package broadcast_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/tickd/tickd/internal/record"
)

func TestVenueTextStaysTextThroughAResume(t *testing.T) {
	const hostile = "\",{\"type\":\"trade\\\n\x00é\xff"
	s := newSource()
	e := trade(1)
	e.Body.(*record.Trade).ID = hostile
	s.send("trades:币:A", waiting, e, e, e)
	raw := subscribe(t, s, resuming("x:trades:币:A", "e1", 2)).raw()
	got := decode(t, raw)
	if want := strings.ToValidUTF8(hostile, "\ufffd"); !utf8.ValidString(raw) || len(got) != 3 || got[1].Seq != 3 || got[1].ID != want {
		t.Errorf("got %s, want only seq 3, with id %q", raw, want)
	}
}

func TestEveryObjectOfASimulatedFeedSaysSo(t *testing.T) {
	s := newSource()
	s.feed.Simulated = true
	s.start("trades:A", trade(1))
	s.start("book:A", fullBook("1=1"))
	for _, m := range subscribe(t, s, all("*:*:*")).messages()[1:] {
		if !m.Simulated {
			t.Errorf("%s is not marked simulated", sketch(m))
		}
	}
}
