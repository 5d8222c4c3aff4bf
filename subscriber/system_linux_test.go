package subscriber

import (
	"os"
	"runtime"
	"sync/atomic"
	"testing"
)

func TestPauseLetsNetworkReadersRunOnOneCore(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	p, err := newPauser()
	if err != nil {
		t.Fatal(err)
	}
	defer p.close()
	in, out, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer in.Close()
	defer out.Close()
	var read atomic.Int32
	go func() {
		for _, err := in.Read([]byte{0}); err == nil; _, err = in.Read([]byte{0}) {
			read.Add(1)
		}
	}()

	const rounds = 200
	pauses := 0
	for round := range int32(rounds) {
		if _, err := out.Write([]byte{0}); err != nil {
			t.Fatal(err)
		}
		for ; read.Load() <= round; pauses++ {
			p.pause()
		}
	}
	if most := 5 * rounds; pauses > most {
		t.Errorf("%d reads took %d pauses, want at most %d", rounds, pauses, most)
	}
}
