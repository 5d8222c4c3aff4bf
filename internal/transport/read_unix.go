//go:build unix && !linux

package transport

import "syscall"

func readQuietly(fd int, p []byte) (int, error) { return syscall.Read(fd, p) }
