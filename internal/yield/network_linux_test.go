package yield

import (
	"os"
	"runtime"
	"sync/atomic"
	"testing"
)

func TestNetworkReadersGetTheirTurnOnOneCore(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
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
			ToNetwork()
		}
	}
	if most := 5 * rounds; pauses > most {
		t.Errorf("%d reads took %d pauses, want at most %d", rounds, pauses, most)
	}
}
