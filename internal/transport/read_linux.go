package transport

import (
	"syscall"
	"unsafe"
)

// readQuietly reads a socket that never blocks. It does not tell Go's scheduler, which would wake its
// monitor thread to compete with the very work that the read begins.
func readQuietly(fd int, p []byte) (int, error) {
	n, _, errno := syscall.RawSyscall(syscall.SYS_READ, uintptr(fd), uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)))
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}
