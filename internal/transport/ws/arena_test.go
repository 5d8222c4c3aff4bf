package ws

import (
	"bytes"
	"testing"
	"testing/iotest"
)

func TestLaterMessagesNeverOverwriteEarlierOnes(t *testing.T) {
	memory := arena{progress: func() {}}
	var got, want [][]byte
	for i, size := range []int{0, 1, arenaSize - 1, 0, 100, arenaSize, 7, arenaSize / 2, arenaSize/2 - 1, 3 * arenaSize, 40000, 40000, 5} {
		want = append(want, bytes.Repeat([]byte{byte(i)}, size))
		message, err := memory.readAll(iotest.HalfReader(bytes.NewReader(want[i])))
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, message)
	}
	for i := range want {
		if !bytes.Equal(got[i], want[i]) || cap(got[i]) != len(want[i]) {
			t.Errorf("message %d has changed or has room to grow: got %d bytes in %d, want %d", i, len(got[i]), cap(got[i]), len(want[i]))
		}
	}
}

func TestSmallMessagesShareTheirMemory(t *testing.T) {
	memory, text, reader := arena{}, make([]byte, 200), new(bytes.Reader)
	got := testing.AllocsPerRun(1000, func() {
		reader.Reset(text)
		_, _ = memory.readAll(reader)
	})
	if got != 0 {
		t.Errorf("allocations for each message = %v, want 0", got)
	}
}
