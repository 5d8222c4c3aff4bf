//go:build unix

package transport

import (
	"errors"
	"io"
	"net"
	"os"
	"syscall"
	"time"
)

// exactReader goes by the kernel's word that there is nothing to read. A short read proves less:
// behind a full receive buffer, more is waiting at the sender. It is nil if conn has no descriptor.
func exactReader(conn net.Conn, empty func(time.Time)) func([]byte) (int, error) {
	system, ok := conn.(syscall.Conn)
	if !ok {
		return nil
	}
	raw, err := system.SyscallConn()
	if err != nil {
		return nil
	}
	return (&descriptorReader{raw: raw, empty: empty}).reader()
}

// A descriptorReader keeps a read's arguments and results, so that reading allocates nothing.
type descriptorReader struct {
	raw    syscall.RawConn
	empty  func(time.Time)
	buffer []byte
	n      int
	err    error
}

func (r *descriptorReader) reader() func([]byte) (int, error) {
	try := r.try
	return func(p []byte) (int, error) {
		r.buffer = p
		err := r.raw.Read(try)
		r.buffer = nil
		switch {
		case err != nil:
			return 0, err
		case r.err != nil:
			return 0, os.NewSyscallError("read", r.err)
		case r.n == 0 && len(p) > 0:
			return 0, io.EOF
		}
		return r.n, nil
	}
}

// After more than littleData, the scheduler's monitor must be awake to share the core out.
const littleData = 2 << 10

// try reports false if the read must wait.
func (r *descriptorReader) try(fd uintptr) bool {
	began := time.Now() // before the call, since the process may be paused right after it
	read := readQuietly
	if r.n > littleData {
		read = syscall.Read
	}
	for {
		switch r.n, r.err = read(int(fd), r.buffer); {
		case r.err == nil:
			return true
		case errors.Is(r.err, syscall.EAGAIN):
			r.empty(began)
			return false
		case !errors.Is(r.err, syscall.EINTR):
			return true
		}
	}
}
