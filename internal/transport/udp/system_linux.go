package udp

import (
	"net"
	"unsafe"

	"golang.org/x/sys/unix"
)

// keepToOwnGroup stops Linux from also delivering other groups that the host has joined on the same port.
func keepToOwnGroup(conn *net.UDPConn) {
	control(conn, func(fd uintptr) {
		// One of the two fails, by the socket's family.
		_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_IP, unix.IP_MULTICAST_ALL, 0)
		_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_IPV6, unix.IPV6_MULTICAST_ALL, 0)
	})
}

func usage(conn *net.UDPConn) (buffer int, drops uint64) {
	var info [unix.SK_MEMINFO_VARS]uint32
	control(conn, func(fd uintptr) {
		size := uint32(unsafe.Sizeof(info))
		_, _, _ = unix.Syscall6(unix.SYS_GETSOCKOPT, fd, unix.SOL_SOCKET, unix.SO_MEMINFO,
			uintptr(unsafe.Pointer(&info)), uintptr(unsafe.Pointer(&size)), 0) // a failure leaves zeros
	})
	return int(info[unix.SK_MEMINFO_RCVBUF]), uint64(info[unix.SK_MEMINFO_DROPS])
}

// control does nothing with a socket that is closed.
func control(conn *net.UDPConn, do func(fd uintptr)) {
	if raw, err := conn.SyscallConn(); err == nil {
		_ = raw.Control(do)
	}
}
