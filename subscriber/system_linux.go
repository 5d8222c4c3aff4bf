package subscriber

import (
	"net"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// maxUnsent bounds what the kernel holds beyond the peer's window. Left alone it takes megabytes,
// which hide a slow reader, make mode latest old, and hold pings back.
const maxUnsent = 256 << 10

// A directSender writes to a socket without waiting, and without involving Go's scheduler.
type directSender struct {
	raw     syscall.RawConn
	attempt func(fd uintptr) // made once, so that a send allocates nothing
	data    []byte
	taken   int
}

func (d *directSender) attach(conn net.Conn) {
	system, ok := conn.(syscall.Conn)
	if !ok {
		return
	}
	raw, err := system.SyscallConn()
	if err != nil {
		return
	}
	_ = raw.Control(func(fd uintptr) { // a socket that is not TCP does without
		_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_NOTSENT_LOWAT, maxUnsent)
	})
	d.raw, d.attempt = raw, func(fd uintptr) {
		n, _, errno := unix.RawSyscall6(unix.SYS_SENDTO, fd, uintptr(unsafe.Pointer(&d.data[0])), uintptr(len(d.data)),
			unix.MSG_DONTWAIT|unix.MSG_NOSIGNAL, 0, 0)
		if errno == 0 {
			d.taken = int(n)
		}
	}
}

// send returns how much of p, which is not empty, the kernel took.
func (d *directSender) send(p []byte) int {
	if d.raw == nil {
		return 0
	}
	d.data, d.taken = p, 0
	_ = d.raw.Control(d.attempt) // a closed socket takes nothing
	d.data = nil
	return d.taken
}

// A pauser lets goroutines that wait for the network run. runtime.Gosched does not: on a busy core
// the network is polled only every 10 ms. So it waits for the network itself, on a pipe that it has
// just made readable.
type pauser struct {
	in, out *os.File
	raw     syscall.RawConn
	token   [1]byte
}

func newPauser() (*pauser, error) {
	in, out, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	p := &pauser{in: in, out: out}
	if p.raw, err = in.SyscallConn(); err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

func (p *pauser) pause() {
	written := false
	_ = p.raw.Read(func(fd uintptr) (done bool) { // a pause that fails costs only latency
		if written {
			_, _ = unix.Read(int(fd), p.token[:])
			return true
		}
		_, err := p.out.Write(p.token[:])
		written = true
		return err != nil
	})
}

func (p *pauser) close() {
	_ = p.in.Close()
	_ = p.out.Close()
}
