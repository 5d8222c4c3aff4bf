//go:build linux

package main

import (
	"bufio"
	"crypto/sha1"
	"crypto/tls"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/http"
	"syscall"
	"time"
)

const (
	opText   = 0x1
	opBinary = 0x2
	opClose  = 0x8
	opPing   = 0x9
	opPong   = 0xA
)

var errClosed = errors.New("the server closed a connection")

// A socket is a non-blocking TCP connection outside Go's scheduler, so that one thread can serve
// thousands of them at little cost and with no pauses of its own.
type socket struct {
	fd      int
	client  bool               // we dialled, so our frames carry a mask
	raw     bool               // not a WebSocket: input is dropped
	deliver func(data []byte)  // takes the payload of data frames, in pieces
	message func(whole []byte) // or takes each whole payload
	unsent  []byte
	tls     *tls.Conn

	header []byte // of the frame being read, until it is whole
	opcode byte
	mask   []byte
	left   int
	body   []byte
}

func adopt(conn net.Conn) (*socket, error) {
	defer conn.Close()
	sys, err := conn.(*net.TCPConn).SyscallConn()
	if err != nil {
		return nil, err
	}
	s := new(socket)
	var dupErr error
	err = sys.Control(func(fd uintptr) {
		if s.fd, dupErr = syscall.Dup(int(fd)); dupErr == nil {
			syscall.CloseOnExec(s.fd)
		}
	})
	return s, errors.Join(err, dupErr)
}

func dialRaw(addr string) (*socket, error) {
	conn, err := net.Dial("tcp", addr)
	if err != nil {
		return nil, err
	}
	s, err := adopt(conn)
	if err == nil {
		s.raw = true
	}
	return s, err
}

// byteAtATime keeps a bufio.Reader from reading past the handshake.
type byteAtATime struct{ net.Conn }

func (c byteAtATime) Read(p []byte) (int, error) { return c.Conn.Read(p[:1]) }

func dialWebSocket(addr, path string, trust *tls.Config) (*socket, error) {
	plain, err := net.Dial("tcp", addr)
	if err != nil {
		return nil, err
	}
	defer plain.Close()
	conn, under := plain, &wire{Conn: plain}
	if trust != nil {
		conn = tls.Client(under, trust)
	}
	_ = conn.SetDeadline(time.Now().Add(10 * time.Second))
	fmt.Fprintf(conn, "GET %s HTTP/1.1\r\nHost: %s\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"+
		"Sec-WebSocket-Key: ZmFub3V0IGJlbmNobWFyaw==\r\nSec-WebSocket-Version: 13\r\n\r\n", path, addr)
	reply, err := http.ReadResponse(bufio.NewReader(byteAtATime{conn}), nil)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusSwitchingProtocols {
		return nil, fmt.Errorf("upgrade answered %s", reply.Status)
	}
	s, err := adopt(plain)
	if err == nil {
		s.client, under.socket = true, s
		s.tls, _ = conn.(*tls.Conn)
	}
	return s, err
}

func acceptWebSocket(listener *net.TCPListener) (*socket, error) {
	_ = listener.SetDeadline(time.Now().Add(10 * time.Second))
	conn, err := listener.Accept()
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	request, err := http.ReadRequest(bufio.NewReader(byteAtATime{conn}))
	if err != nil {
		return nil, err
	}
	sum := sha1.Sum([]byte(request.Header.Get("Sec-WebSocket-Key") + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"))
	fmt.Fprintf(conn, "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"+
		"Sec-WebSocket-Accept: %s\r\n\r\n", base64.StdEncoding.EncodeToString(sum[:]))
	return adopt(conn)
}

// queue adds one frame to what flush will write. A client's mask is all zeros.
func (s *socket) queue(opcode byte, payload []byte) {
	var masked byte
	if s.client {
		masked = 0x80
	}
	switch n := len(payload); {
	case n < 126:
		s.unsent = append(s.unsent, 0x80|opcode, masked|byte(n))
	case n < 1<<16:
		s.unsent = binary.BigEndian.AppendUint16(append(s.unsent, 0x80|opcode, masked|126), uint16(n))
	default:
		s.unsent = binary.BigEndian.AppendUint64(append(s.unsent, 0x80|opcode, masked|127), uint64(n))
	}
	if s.client {
		s.unsent = append(s.unsent, 0, 0, 0, 0)
	}
	s.unsent = append(s.unsent, payload...)
}

func (s *socket) flush() error {
	if len(s.unsent) == 0 {
		return nil
	}
	if s.tls != nil {
		_, err := s.tls.Write(s.unsent)
		s.unsent = s.unsent[:0]
		return err
	}
	n, err := syscall.Write(s.fd, s.unsent)
	if errors.Is(err, syscall.EAGAIN) || errors.Is(err, syscall.EINTR) {
		return nil
	}
	if err != nil {
		return err
	}
	s.unsent = s.unsent[:copy(s.unsent, s.unsent[n:])]
	return nil
}

// read takes what has arrived, once, and hands the frames in it on.
func (s *socket) read(scratch []byte) error {
	if s.tls != nil {
		return s.readTLS(scratch)
	}
	n, err := syscall.Read(s.fd, scratch)
	switch {
	case errors.Is(err, syscall.EAGAIN) || errors.Is(err, syscall.EINTR):
		return nil
	case err != nil:
		return err
	case n == 0:
		return errClosed
	case s.raw:
		return nil
	}
	return s.take(scratch[:n])
}

func (s *socket) take(data []byte) error {
	for len(data) > 0 {
		if s.left == 0 {
			var whole bool
			if data, whole = s.readHeader(data); !whole {
				break
			}
		}
		piece := data[:min(s.left, len(data))]
		data, s.left = data[len(piece):], s.left-len(piece)
		if s.opcode < opClose && s.deliver != nil {
			s.deliver(piece)
			continue
		}
		s.body = append(s.body, piece...)
		if s.left == 0 {
			if err := s.finishFrame(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *socket) readHeader(data []byte) (rest []byte, whole bool) {
	for len(data) > 0 {
		s.header, data = append(s.header, data[0]), data[1:]
		h := s.header
		if len(h) < 2 {
			continue
		}
		length, end := int(h[1]&0x7F), 2
		switch length {
		case 126:
			end = 4
		case 127:
			end = 10
		}
		if len(h) < end+4*int(h[1]>>7) {
			continue
		}
		if end > 2 {
			length = 0
			for _, b := range h[2:end] {
				length = length<<8 | int(b)
			}
		}
		s.opcode, s.left, s.mask, s.header = h[0]&0x0F, length, append(s.mask[:0], h[end:]...), h[:0]
		return data, true
	}
	return nil, false
}

func (s *socket) finishFrame() error {
	body := s.body
	s.body = s.body[:0]
	if len(s.mask) > 0 {
		for i := range body {
			body[i] ^= s.mask[i%4]
		}
	}
	switch {
	case s.opcode == opClose:
		return fmt.Errorf("the server closed a connection: %q", body)
	case s.opcode == opPing:
		s.queue(opPong, body)
	case s.opcode < opClose && s.message != nil:
		s.message(body)
	}
	return s.flush()
}
