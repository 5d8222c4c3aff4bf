package daemontest

import (
	"fmt"
	"net"
	"os"
	"sync/atomic"
	"testing"
)

// The ports are below those that systems hand out, so no connection takes one while its server is
// down. Each test process has a block of its own.
const firstPort, blockPorts, blocks = 12000, 200, 100

var portsUsed atomic.Int32

// FreeAddress returns a loopback address for a server that must come back on the same one.
func FreeAddress(t testing.TB) string {
	t.Helper()
	for range blockPorts {
		port := firstPort + os.Getpid()%blocks*blockPorts + int(portsUsed.Add(1))%blockPorts
		if listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			_ = listener.Close()
			return listener.Addr().String()
		}
	}
	t.Fatal("found no free port")
	return ""
}
