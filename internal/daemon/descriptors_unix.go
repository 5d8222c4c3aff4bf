//go:build unix

package daemon

import "syscall"

// descriptorLimit returns RLIMIT_NOFILE, which Go raises to the hard limit at start.
func descriptorLimit() int {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return noLimit
	}
	return int(min(limit.Cur, noLimit))
}
