package subscriber

import (
	"net"
	"syscall"
	"time"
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

// unacknowledged may be called at any time after attach, also during a send.
func (d *directSender) unacknowledged() (bytes int, blocked time.Duration) {
	if d.raw == nil {
		return 0, 0
	}
	_ = d.raw.Control(func(fd uintptr) { // a socket that is closed, or not TCP, holds nothing
		if bytes, _ = unix.IoctlGetInt(int(fd), unix.SIOCOUTQ); bytes == 0 {
			return
		}
		if info, err := unix.GetsockoptTCPInfo(int(fd), unix.IPPROTO_TCP, unix.TCP_INFO); err == nil && info.Notsent_bytes > 0 {
			blocked = time.Duration(info.Last_data_sent) * time.Millisecond
		}
	})
	return bytes, blocked
}
