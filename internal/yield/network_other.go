//go:build !linux

package yield

import "runtime"

// ToNetwork lets other goroutines run.
func ToNetwork() { runtime.Gosched() }
