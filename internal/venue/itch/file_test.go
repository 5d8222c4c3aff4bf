package itch

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/itch/wire"
)

// readAll describes the events of ABC, and returns why the frames ended.
func readAll(frames venue.FrameReader) (string, error) {
	d := newDecoder(venue.Options{}).(*decoder)
	d.Select(Venue.Select([]string{"ABC"}, Venue.Channels))
	var list event.List
	for {
		frame, _, err := frames.Next()
		if err == nil {
			err = d.Decode(&list, frame, "")
		}
		if err != nil {
			return describe(list.Events), err
		}
	}
}

func fileOf(content []byte) venue.FrameReader {
	return readFile("x", bufio.NewReader(bytes.NewReader(content)))
}

const opening = "book untrusted: " + notListed + "; resume; snapshot [] []"

func TestFileIsReadToItsLastWholeMessage(t *testing.T) {
	start, order := framed(message('S', "O"), directory()), add(1, "B", 100, ten)
	const added = opening + "; update [{10 100}] []"
	for name, c := range map[string]struct {
		content   []byte
		want, end string
	}{
		"whole":            {slices.Concat(start, framed(order)), added, "EOF"},
		"with lengths 0":   {slices.Concat(start, []byte{0, 0}, order), added, "EOF"},
		"with an end mark": {slices.Concat(start, framed(order, nil)), added, "EOF"},
		"with a new type":  {slices.Concat(start, framed(message('?', "new"), order)), added, "EOF"},
		"cut short":        {slices.Concat(start, framed(order)[:20]), opening, "unexpected EOF"},
		"damaged":          {slices.Concat(start, []byte("\xff\xffAjunk")), opening, "no message begins at byte 55"},
		"from mid-day":     {framed(order, directory()), "book untrusted: " + lateStart, "EOF"},
	} {
		got, err := readAll(fileOf(c.content))
		if got != c.want || !strings.HasSuffix(err.Error(), c.end) || errors.Is(err, io.EOF) != (c.end == "EOF") || !isFile(c.content) {
			t.Errorf("%s: got %q and %v (recognised: %t), want %q and %s", name, got, err, isFile(c.content), c.want, c.end)
		}
	}
	for _, other := range []string{"", `{"time":"2026-01-05T14:30:00Z"}`, "DBN\x03", "\x00\x00\x00\x00\x00\x00"} {
		if isFile([]byte(other)) {
			t.Errorf("%q is taken for an ITCH file", other)
		}
	}
}

func TestFileTakesItsDateFromItsName(t *testing.T) {
	for name, want := range map[string]string{
		"01302019.NASDAQ_ITCH50.gz": "2019-01-30", "S013019-v50.txt.gz": "2019-01-30", "20190130.BX_ITCH_50": "2019-01-30",
		"simulated-2010-12-24.itch": "2010-12-24", "12302019.NASDAQ_ITCH50": "2019-12-30", "day.itch": "", "99999999.itch": "",
	} {
		got := ""
		if midnight, ok := midnightOf(name); ok {
			got = time.Unix(0, midnight).In(wire.NewYork).Format(time.DateOnly)
		}
		if warns := readFile(name, nil).(venue.Warner).Warning() != ""; got != want || warns != (want == "") {
			t.Errorf("%s is of %q, and warns: %t; want %q", name, got, warns, want)
		}
	}
}

type packetList [][]byte

func (l *packetList) Next() ([]byte, int64, error) {
	if len(*l) == 0 {
		return nil, 0, io.EOF
	}
	first := (*l)[0]
	*l = (*l)[1:]
	return first, noon.UnixNano(), nil
}

func mold(first uint64, messages ...[]byte) []byte {
	return wire.Packet{First: first, Count: uint64(len(messages)), Messages: framed(messages...)}.Mold()
}

func TestCaptureMergesItsLinesAndOwnsUpToAHole(t *testing.T) {
	one, two := add(1, "B", 1, ten), add(2, "B", 2, ten)
	got, err := readAll(readCapture("x", &packetList{
		mold(2, one), []byte("other traffic"), mold(3, two), mold(1, directory(), one), mold(6, message('E', uint64(1), uint32(1), uint64(5))),
	}))
	want := opening + "; update [{10 1}] []; update [{10 3}] []; book untrusted: messages 4 to 5 were lost; gap; trade 5 1@10 sell[]"
	if got != want || !errors.Is(err, io.EOF) {
		t.Errorf("got  %s (%v)\nwant %s", got, err, want)
	}
}

func FuzzFiles(f *testing.F) {
	f.Add(framed(message('S', "O"), directory(), add(1, "B", 100, ten)), mold(2, add(1, "B", 1, ten)), mold(1, directory()))
	f.Fuzz(func(t *testing.T, content, first, second []byte) {
		isFile(content)
		for _, frames := range []venue.FrameReader{fileOf(content), readCapture("x", &packetList{first, second, content})} {
			if said, _ := readAll(frames); len(said) > 1000+100*len(slices.Concat(content, first, second)) {
				t.Errorf("%d bytes of events from far fewer", len(said))
			}
		}
	})
}
