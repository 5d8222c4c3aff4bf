package yield

import (
	"os"
	"runtime"
	"sync"
	"syscall"
)

// pipe is opened on first use, and kept for the life of the process.
var pipe struct {
	sync.Mutex
	in, out *os.File
	raw     syscall.RawConn
}

// ToNetwork returns once the goroutines that wait for the network have had their turn. It gets
// there by waiting for the network itself, on a pipe that it has just made readable.
func ToNetwork() {
	pipe.Lock()
	defer pipe.Unlock()
	if pipe.raw == nil {
		var err error
		if pipe.in, pipe.out, err = os.Pipe(); err != nil {
			runtime.Gosched() // out of descriptors, which costs only latency
			return
		}
		pipe.raw, _ = pipe.in.SyscallConn() // fails only for a nil file
	}
	var token [1]byte
	written := false
	_ = pipe.raw.Read(func(fd uintptr) (done bool) {
		if written {
			_, _ = syscall.Read(int(fd), token[:])
			return true
		}
		_, err := pipe.out.Write(token[:])
		written = true
		return err != nil
	})
}
