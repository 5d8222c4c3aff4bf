//go:build !linux

package subscriber

import (
	"net"
	"runtime"
)

// A directSender sends nothing on this system, so every write is spilled to a goroutine.
type directSender struct{}

func (*directSender) attach(net.Conn) {}

func (*directSender) send([]byte) int { return 0 }

// A pauser lets other goroutines run.
type pauser struct{}

func newPauser() (*pauser, error) { return new(pauser), nil }

func (*pauser) pause() { runtime.Gosched() }

func (*pauser) close() {}
