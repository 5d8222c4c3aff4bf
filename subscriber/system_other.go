//go:build !linux

package subscriber

import "net"

// A directSender sends nothing on this system, so every write is spilled to a goroutine.
type directSender struct{}

func (*directSender) attach(net.Conn) {}

func (*directSender) send([]byte) int { return 0 }
