package subscriber

import (
	"cmp"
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
	fd  uintptr
	raw syscall.RawConn
}

func (d *directSender) attach(conn net.Conn) {
	system, ok := conn.(syscall.Conn)
	if !ok {
		return
	}
	if raw, err := system.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { // a socket that is closed stays unattached
			d.fd, d.raw = fd, raw
			_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_NOTSENT_LOWAT, maxUnsent) // one that is not TCP does without
		})
	}
}

func (d *directSender) isAttached() bool { return d.raw != nil }

// send returns how much of p, which is not empty, the kernel took. Its caller keeps the socket from being closed.
func (d *directSender) send(p []byte) int {
	if d.raw == nil {
		return 0
	}
	n, _, errno := unix.RawSyscall6(unix.SYS_SENDTO, d.fd, uintptr(unsafe.Pointer(&p[0])), uintptr(len(p)), unix.MSG_DONTWAIT|unix.MSG_NOSIGNAL, 0, 0)
	if errno != 0 {
		return 0
	}
	return int(n)
}

// control calls do with the descriptor of an attached socket, unless that is closed.
func (s *socket) control(do func(fd int) error) (err error) {
	closed := s.direct.raw.Control(func(fd uintptr) { err = do(int(fd)) })
	return cmp.Or(closed, err)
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
