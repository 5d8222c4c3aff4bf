// Package udp receives datagrams, from a multicast group or on a plain address.
package udp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"strconv"
	"time"

	"github.com/tickd/tickd/internal/transport"
)

// wantedBuffer is the receive buffer that a socket asks for. It holds the burst at a market's open.
const wantedBuffer = 64 << 20

// A Socket is read by one goroutine. Any may call its other methods.
type Socket struct {
	*transport.Socket
	conn     *net.UDPConn
	datagram []byte
	empty    time.Time
}

// Listen joins the group, if the address is one, and otherwise listens on it. A group is joined on
// the named interface, or on the one that the system chooses.
func Listen(ctx context.Context, address, interfaceName string) (*Socket, error) {
	local, err := resolve(ctx, address)
	if err != nil {
		return nil, err
	}
	if !local.IP.IsMulticast() {
		conn, err := net.ListenUDP("udp", local)
		if err != nil {
			return nil, err
		}
		return newSocket(conn), nil
	}
	var on *net.Interface
	if interfaceName != "" {
		if on, err = net.InterfaceByName(interfaceName); err != nil {
			return nil, fmt.Errorf("interface %q: %w", interfaceName, err)
		}
	}
	conn, err := net.ListenMulticastUDP("udp", on, local)
	if err != nil {
		return nil, err
	}
	keepToOwnGroup(conn)
	return newSocket(conn), nil
}

// Open returns a socket on a free port, and the address of a server to write to from it. The socket is
// not connected, since a server may answer from another port.
func Open(ctx context.Context, server string) (*Socket, *net.UDPAddr, error) {
	remote, err := resolve(ctx, server)
	if err != nil {
		return nil, nil, err
	}
	route, err := net.DialUDP("udp", nil, remote) // sends nothing, and finds the local address
	if err != nil {
		return nil, nil, err
	}
	defer route.Close()
	local := *route.LocalAddr().(*net.UDPAddr)
	local.Port = 0
	conn, err := net.ListenUDP("udp", &local)
	if err != nil {
		return nil, nil, err
	}
	return newSocket(conn), remote, nil
}

func resolve(ctx context.Context, address string) (*net.UDPAddr, error) {
	host, portText, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil {
		return nil, fmt.Errorf("%q is not a port", portText)
	}
	found, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	if err != nil {
		return nil, err
	}
	chosen := found[0].Unmap()
	for _, ip := range found { // IPv4 first, as in net.ResolveUDPAddr
		if !chosen.Is4() && ip.Unmap().Is4() {
			chosen = ip.Unmap()
		}
	}
	return net.UDPAddrFromAddrPort(netip.AddrPortFrom(chosen, uint16(port))), nil
}

func newSocket(conn *net.UDPConn) *Socket {
	// Linux grants what it may, and other systems refuse a size above their limit.
	for size := wantedBuffer; size > 1<<16 && conn.SetReadBuffer(size) != nil; {
		size /= 2
	}
	s := &Socket{conn: conn, datagram: make([]byte, 1<<16), empty: time.Now()}
	s.Socket = transport.NewSocket(conn, func(at time.Time) { s.empty = at })
	return s
}

// Receive returns the next datagram, which holds until the next call, and a time before it arrived.
func (s *Socket) Receive() (datagram []byte, after time.Time, err error) {
	n, err := s.Read(s.datagram)
	if errors.Is(err, io.EOF) { // an empty datagram
		err = nil
	}
	return s.datagram[:n], s.empty, err
}

// SendTo sends one datagram.
func (s *Socket) SendTo(datagram []byte, to *net.UDPAddr) error {
	_, err := s.conn.WriteToUDP(datagram, to)
	return err
}

// Usage returns the size of the receive buffer that the system granted, and how many datagrams it has
// dropped from this socket. Only Linux tells, so elsewhere both are 0.
func (s *Socket) Usage() (buffer int, drops uint64) { return usage(s.conn) }
