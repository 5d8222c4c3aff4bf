//go:build !linux

package udp

import "net"

func keepToOwnGroup(*net.UDPConn) {}

func usage(*net.UDPConn) (buffer int, drops uint64) { return 0, 0 }
