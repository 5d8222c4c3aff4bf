package wire

import (
	"bufio"
	"bytes"
	"strings"
	"testing"
)

func TestLoginAndRequestHaveNasdaqsLayout(t *testing.T) {
	session := Session([]byte("000012345B"))
	for got, want := range map[string]string{
		string(SoupLogin("me", "word", Session{}, 1)): "\x00\x2fLme    word      " + strings.Repeat(" ", 29) + "1",
		string(SoupLogin("me", "word", session, 42)):  "\x00\x2fLme    word      000012345B" + strings.Repeat(" ", 18) + "42",
		string(MoldRequest(session, 258, 3)):          "000012345B\x00\x00\x00\x00\x00\x00\x01\x02\x00\x03",
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func FuzzFraming(f *testing.F) {
	f.Add(Packet{First: 7, Count: 2, Messages: []byte("\x00\x01a\x00\x00")}.Mold())
	f.Add(Packet{First: 7, Count: 0xFFFE}.Mold())
	f.Add(append(SoupPacket(SoupAccepted, "000012345B  9"), SoupPacket(SoupMessage, "x")...))
	f.Fuzz(func(t *testing.T, data []byte) {
		if p, err := ParseMold(data); err == nil && (!bytes.Equal(p.Mold(), data) || 2*p.Count > uint64(len(data))) {
			t.Errorf("%q was read as %+v", data, p)
		}
		if frame, err := ParseFrame(data); err == nil && !bytes.Equal(frame.Bytes(), data) {
			t.Errorf("%q was read as %+v", data, frame)
		}
		var again []byte
		for in := bufio.NewReaderSize(bytes.NewReader(data), SoupBuffer); ; {
			kind, body, err := ReadSoup(in)
			if err != nil {
				break
			}
			if _, next, err := ParseAccepted(body); err == nil && next == 0 {
				t.Errorf("%q was accepted with no number", body)
			}
			again = append(again, SoupPacket(kind, string(body))...)
		}
		if !bytes.HasPrefix(data, again) {
			t.Errorf("%q was read as %q", data, again)
		}
	})
}
