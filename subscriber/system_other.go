//go:build !linux

package subscriber

import (
	"net"
	"time"
)

// A directSender sends nothing on this system, so every write is spilled to a goroutine.
type directSender struct{}

func (*directSender) attach(net.Conn) {}

func (*directSender) isAttached() bool { return false }

func (*directSender) send([]byte) int { return 0 }

func (*directSender) unacknowledged() (bytes int, blocked time.Duration) { return 0, 0 }
