package ws

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"io"
	"testing"

	"github.com/tickd/tickd/internal/transport"
)

var compressions = []transport.Compression{transport.Gzip, transport.Deflate, transport.Zlib}

func pack(compression transport.Compression, text []byte) []byte {
	var packed bytes.Buffer
	var w io.WriteCloser
	switch compression {
	case transport.Gzip:
		w = gzip.NewWriter(&packed)
	case transport.Zlib:
		w = zlib.NewWriter(&packed)
	default:
		w, _ = flate.NewWriter(&packed, flate.BestSpeed)
	}
	_, _ = w.Write(text)
	_ = w.Close()
	return packed.Bytes()
}

func TestMessagesInflateWholeOrNotAtAll(t *testing.T) {
	for _, compression := range compressions {
		f, memory := inflater{compression: compression}, &arena{progress: func() {}}
		for _, want := range [][]byte{[]byte(`{"ping":1}`), bytes.Repeat([]byte("level"), arenaSize), {}} {
			if got, err := f.inflate(pack(compression, want), memory); err != nil || !bytes.Equal(got, want) {
				t.Errorf("compression %d gave %.20q, %v; want %.20q", compression, got, err, want)
			}
		}
		whole := pack(compression, []byte(`{"price":"70000.5"}`))
		for end := range len(whole) {
			if got, err := f.inflate(whole[:end], memory); err == nil {
				t.Errorf("compression %d, cut to %d bytes, gave %q; want an error", compression, end, got)
			}
		}
	}
}

func TestInflatingStopsAtTheLimit(t *testing.T) {
	const part = 1 << 20
	gibibyte := bytes.Repeat(pack(transport.Gzip, make([]byte, part)), 1<<10) // gzip's members may be joined
	f := inflater{compression: transport.Gzip}
	if _, err := f.inflate(gibibyte, &arena{progress: func() {}}); !errors.Is(err, transport.ErrTooLarge) {
		t.Errorf("error = %v, want %v", err, transport.ErrTooLarge)
	}
	if got, want := f.packed.Len(), len(gibibyte)*9/10; got < want {
		t.Errorf("bytes left unread = %d, want at least %d", got, want)
	}
}

func FuzzInflate(f *testing.F) {
	for i, compression := range compressions {
		f.Add(uint8(i), pack(compression, []byte(`{"ping":1}`)))
	}
	f.Fuzz(func(t *testing.T, choice uint8, packed []byte) {
		const want = "the next message"
		unpacker, memory := inflater{compression: compressions[int(choice)%len(compressions)]}, &arena{progress: func() {}}
		_, _ = unpacker.inflate(packed, memory) // most are bad
		if got, err := unpacker.inflate(pack(unpacker.compression, []byte(want)), memory); string(got) != want {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	})
}
