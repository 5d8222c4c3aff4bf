package simulator

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/tickd/tickd/internal/venue/itch/wire"
)

// clientSilence is how long a client may send nothing, not even a heartbeat.
const clientSilence = 15 * time.Second

func (e *Exchange) listenForRequests() error {
	if e.Retransmit == "" {
		return nil
	}
	server, err := net.ListenPacket("udp", e.Retransmit)
	if err != nil {
		return err
	}
	e.Retransmit, e.closers = server.LocalAddr().String(), append(e.closers, server)
	e.running.Go(func() {
		for request := make([]byte, 64); ; {
			n, client, err := server.ReadFrom(request)
			if err != nil {
				return
			}
			if answer := e.answer(request[:n]); answer != nil {
				_, _ = server.WriteTo(answer, client) // the client asks again
			}
		}
	})
	return nil
}

func (e *Exchange) answer(request []byte) []byte {
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(request) != 20 || wire.Session(request) != e.log.session || e.dice.Float64() < e.faults.AnswerLoss {
		return nil
	}
	first, count := binary.BigEndian.Uint64(request[10:]), binary.BigEndian.Uint16(request[18:])
	if first == 0 || first >= e.sent {
		return nil
	}
	return e.log.packet(first, first+uint64(count), packetSizes[0]).Mold()
}

// A login is what a client has asked for.
type login struct {
	session string
	next    uint64
}

// listenTCP serves each client that logs in, and sets the address to the one that it got.
func (e *Exchange) listenTCP(address *string, serve func(io.Writer, login)) error {
	if *address == "" {
		return nil
	}
	listener, err := net.Listen("tcp", *address)
	if err != nil {
		return err
	}
	*address, e.closers = listener.Addr().String(), append(e.closers, listener)
	e.running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			e.running.Go(func() { e.admit(client, serve) })
		}
	})
	return nil
}

func (e *Exchange) admit(client net.Conn, serve func(io.Writer, login)) {
	left := make(chan struct{})
	defer close(left)
	e.running.Go(func() {
		select {
		case <-left:
		case <-e.closed:
		}
		_ = client.Close() // which ends any read or write
	})
	in := bufio.NewReader(client)
	read := func() (byte, []byte, error) {
		_ = client.SetReadDeadline(time.Now().Add(clientSilence)) // the read meets any error
		return wire.ReadSoup(in)
	}
	kind, body, err := read()
	if err != nil || kind != 'L' || len(body) != 46 {
		return
	}
	field := func(from, to int) string { return strings.TrimSpace(string(body[from:to])) }
	next, err := strconv.ParseUint(field(26, 46), 10, 64)
	if err != nil || e.User != "" && (field(0, 6) != e.User || field(6, 16) != e.Password) {
		_, _ = client.Write(wire.SoupPacket(wire.SoupRejected, "A"))
		return
	}
	asked := login{field(16, 26), next}
	e.running.Go(func() {
		serve(client, asked)
		_ = client.(*net.TCPConn).CloseWrite() // a close could discard what the client has yet to read
	})
	for kind != wire.SoupLogout && err == nil {
		kind, _, err = read()
	}
}

func accepted(session wire.Session, next uint64) []byte {
	return wire.SoupPacket(wire.SoupAccepted, fmt.Sprintf("%s%20d", session[:], next))
}

func (e *Exchange) serveGlimpse(client io.Writer, _ login) {
	var data []byte
	e.locked(func() {
		for e.faults.GlimpseStalled && !e.isClosed() {
			e.changed.Wait()
		}
		data = accepted(e.log.session, 1)
		e.day.Snapshot(e.stamp(), func(message []byte) { data = append(data, wire.SoupPacket(wire.SoupMessage, string(message))...) })
		if data = append(data, wire.SoupPacket(wire.SoupMessage, fmt.Sprintf("G%20d", e.log.end()))...); e.faults.GlimpseDown {
			data = data[:len(data)/2]
		}
	})
	_, _ = client.Write(data) // the client tries again
}

func (e *Exchange) serveSoup(client io.Writer, asked login) {
	var session *log
	var data []byte
	e.locked(func() {
		if session = e.log; asked.next == 0 || asked.next > session.end() {
			asked.next = session.end()
		}
		data = accepted(session.session, asked.next)
	})
	if asked.session != "" && asked.session != string(session.session[:]) {
		_, _ = client.Write(wire.SoupPacket(wire.SoupRejected, "S"))
		return
	}
	for more := true; len(data) > 0; {
		if _, err := client.Write(data); err != nil || !more {
			return
		}
		data, more = e.awaitSoup(session, &asked.next)
	}
}

// awaitSoup returns what a client is to be sent next, and whether more will follow.
func (e *Exchange) awaitSoup(session *log, next *uint64) (data []byte, more bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for beats := e.beats; ; e.changed.Wait() {
		switch {
		case e.faults.SoupDown || e.isClosed():
			return nil, false
		case *next < session.end():
			p := session.packet(*next, session.end(), 32<<10)
			for message, rest, ok := wire.Next(p.Messages); ok; message, rest, ok = wire.Next(rest) {
				data = append(data, wire.SoupPacket(wire.SoupMessage, string(message))...)
			}
			*next = p.End()
			return data, true
		case session.ended:
			return wire.SoupPacket(wire.SoupEnd, ""), false
		case e.beats > beats:
			return wire.SoupPacket(wire.SoupHeartbeat, ""), true
		}
	}
}
