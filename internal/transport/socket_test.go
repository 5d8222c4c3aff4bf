package transport

import (
	"errors"
	"io"
	"net"
	"testing"
	"time"
)

func TestASocketIsFoundEmptyWhileItWaitsAndNeverWhileDataDoes(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	near, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer near.Close()
	far, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}

	// The third look of one Read brings two bytes, and the end.
	looks := 0
	socket := NewSocket(near, func(time.Time) {
		if looks++; looks == 3 {
			_, _ = far.Write([]byte("ab"))
			_ = far.Close()
		}
	})
	socket.CheckEmptyEvery(time.Millisecond)
	var text [2]byte
	if _, err := socket.Read(text[:1]); err != nil {
		t.Fatal(err)
	}
	before := looks
	if _, err := socket.Read(text[1:]); err != nil || string(text[:]) != "ab" || looks != before {
		t.Errorf("got %q, %v and %d more looks; want ab, no error and none", text, err, looks-before)
	}
	if _, err := socket.Read(text[:]); !errors.Is(err, io.EOF) {
		t.Errorf("the last Read gave %v, want EOF", err)
	}
}
