//go:build !unix

package transport

import (
	"net"
	"time"
)

func exactReader(net.Conn, func(time.Time)) func([]byte) (int, error) { return nil }
