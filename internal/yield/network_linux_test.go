package yield

import (
	"os"
	"runtime"
	"slices"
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
	pauses := make([]int, rounds)
	for round := range int32(rounds) {
		if _, err := out.Write([]byte{0}); err != nil {
			t.Fatal(err)
		}
		for ; read.Load() <= round; pauses[round]++ {
			ToNetwork()
		}
	}
	// The median, since the system may take the core from a thread that has just polled.
	if slices.Sort(pauses); pauses[rounds/2] > 5 {
		t.Errorf("a read usually took %d pauses, want at most 5", pauses[rounds/2])
	}
}
