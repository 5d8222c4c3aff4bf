// Package simulator is a stand-in for Nasdaq: seeded days of ITCH over MoldUDP64 on lines that lose
// packets, with a re-request server, GLIMPSE and SoupBinTCP.
package simulator

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"sync"
	"time"

	"github.com/tickd/tickd/internal/venue/itch/wire"
)

// packetSizes differ, so that the lines cut their packets in different places.
var packetSizes = [...]int{1400, 500}

// Options describe an Exchange. Addresses are a host and port.
type Options struct {
	Seed    uint64
	Tickers []string
	// Depth is about how many orders a book holds.
	Depth int
	// Lines are sent to. The servers listen on their addresses.
	Lines                     []string
	Retransmit, Glimpse, Soup string
	// User and Password, if set, are needed to log in.
	User, Password string
	// Beat is the time between heartbeats.
	Beat time.Duration
	// Sent and Traded, if set, are told of each message and trade, under the exchange's lock.
	Sent   func(day *Day, message []byte, at time.Time)
	Traded func(ticker string, t Trade)
}

// Faults are what goes wrong. A share is from 0 to 1.
type Faults struct {
	// Loss is the share of each line's packets that are lost, and AnswerLoss that of the re-request server's.
	Loss       [2]float64
	AnswerLoss float64
	// Garble is the share of the lines' packets that are repeated, sent late or cut short.
	Garble float64
	// A GLIMPSE that is down hangs up halfway, and one that is stalled waits until it is not.
	GlimpseDown, GlimpseStalled bool
	// SoupDown hangs up on SoupBinTCP clients.
	SoupDown bool
}

// An Exchange is safe for concurrent use. Its market moves only when it is told to.
type Exchange struct {
	// Options has the addresses that the servers got.
	Options
	lines   []net.Conn
	closers []io.Closer
	running sync.WaitGroup
	closed  chan struct{}

	mu sync.Mutex
	// changed is broadcast after any change, and at each heartbeat.
	changed sync.Cond
	dice    *rand.Rand
	faults  Faults
	days    uint64
	day     *Day
	log     *log
	// sent is the number of the first message that the lines have not had, and late has a packet for each.
	sent  uint64
	late  [2][]byte
	beats int
	// last is the time of the newest message. No two have the same.
	last time.Time
}

// A log is one session's messages.
type log struct {
	session wire.Session
	// messages each follow their length, and begin at offsets.
	messages []byte
	offsets  []int
	ended    bool
}

func (l *log) end() uint64 { return uint64(len(l.offsets)) }

// packet returns the messages from first to before end, as far as they fit.
func (l *log) packet(first, end uint64, size int) wire.Packet {
	p := wire.Packet{Session: l.session, First: first}
	for p.End() < min(end, l.end()) && l.offsets[p.End()]-l.offsets[first-1] <= size {
		p.Count++
	}
	p.Messages = l.messages[l.offsets[first-1]:l.offsets[p.End()-1]]
	return p
}

// Start listens, and sends heartbeats until the first day is opened.
func Start(options Options) (*Exchange, error) {
	e := &Exchange{Options: options, dice: rand.New(rand.NewPCG(options.Seed, 1)), closed: make(chan struct{})}
	e.changed.L = &e.mu
	e.newSession()
	if err := e.listen(); err != nil {
		e.Close()
		return nil, err
	}
	e.running.Go(e.beat)
	return e, nil
}

func (e *Exchange) listen() error {
	if len(e.Lines) > len(packetSizes) {
		return errors.New("an exchange has at most two lines")
	}
	for _, address := range e.Lines {
		line, err := net.Dial("udp", address)
		if err != nil {
			return err
		}
		e.lines, e.closers = append(e.lines, line), append(e.closers, line)
	}
	return errors.Join(e.listenForRequests(), e.listenTCP(&e.Glimpse, e.serveGlimpse), e.listenTCP(&e.Soup, e.serveSoup))
}

// Close stops the servers, and waits for them.
func (e *Exchange) Close() {
	e.locked(func() { close(e.closed) })
	for _, closer := range e.closers {
		_ = closer.Close() // nothing is lost by it
	}
	e.running.Wait()
}

func (e *Exchange) isClosed() bool {
	select {
	case <-e.closed:
		return true
	default:
		return false
	}
}

func (e *Exchange) locked(do func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	do()
	e.changed.Broadcast()
}

func (e *Exchange) newSession() {
	e.days++
	e.log, e.sent = &log{offsets: []int{0}}, 1
	copy(e.log.session[:], fmt.Sprintf("%04d%06d", e.days%1e4, time.Now().UnixMilli()%1e6)) // so that a restart has new names
	e.day = NewDay(e.Seed+e.days, e.Tickers, e.Depth)
	e.day.Traded, e.day.Stamp = e.Traded, func() int64 {
		if now := time.Now().Round(0); now.After(e.last) {
			e.last = now
		} else {
			e.last = e.last.Add(1)
		}
		return e.stamp()
	}
	e.day.Send = func(message []byte) {
		e.log.messages = wire.AppendMessage(e.log.messages, message)
		if e.log.offsets = append(e.log.offsets, len(e.log.messages)); e.Sent != nil {
			e.Sent(e.day, message, e.last)
		}
	}
}

func (e *Exchange) stamp() int64 { return e.last.UnixNano() - wire.Midnight(e.last.UnixNano()) }

// SetFaults replaces the faults in force.
func (e *Exchange) SetFaults(faults Faults) { e.locked(func() { e.faults = faults }) }

// Play moves the market by so many steps. It first opens a day, if none is open.
func (e *Exchange) Play(steps int) {
	e.locked(func() {
		if e.log.ended {
			e.newSession()
		}
		if !e.day.opened {
			e.day.Open()
		}
		for range steps {
			e.day.Step()
		}
		e.flush()
	})
}

// EndDay closes the market and ends its session.
func (e *Exchange) EndDay() {
	e.locked(func() {
		if e.day.opened && !e.log.ended {
			e.day.Close()
			e.flush()
			e.log.ended = true
			e.heartbeat()
		}
	})
}

func (e *Exchange) flush() {
	for i := range e.lines {
		for first := e.sent; first < e.log.end(); {
			p := e.log.packet(first, e.log.end(), packetSizes[i])
			e.transmit(i, p.Mold())
			first = p.End()
		}
	}
	e.sent = e.log.end()
}

func (e *Exchange) heartbeat() {
	for i := range e.lines {
		e.transmit(i, wire.Packet{Session: e.log.session, First: e.sent, Last: e.log.ended}.Mold())
	}
}

func (e *Exchange) transmit(line int, datagram []byte) {
	datagrams := [][]byte{datagram, e.late[line]}
	switch e.late[line] = nil; {
	case e.dice.Float64() < e.faults.Loss[line]:
		datagrams[0] = nil
	case e.dice.Float64() >= e.faults.Garble:
	case e.dice.IntN(3) == 0:
		datagrams[0] = datagram[:e.dice.IntN(len(datagram))]
	case e.dice.IntN(2) == 0:
		datagrams[0], e.late[line] = nil, datagram
	default:
		e.late[line] = datagram
	}
	for _, one := range datagrams {
		if one == nil {
			continue
		}
		if _, err := e.lines[line].Write(one); err != nil { // it may be that of an earlier one, which nobody listened to
			_, _ = e.lines[line].Write(one)
		}
	}
}

func (e *Exchange) beat() {
	beats := time.NewTicker(e.Beat)
	defer beats.Stop()
	for {
		select {
		case <-beats.C:
			e.locked(func() {
				e.beats++
				e.heartbeat()
			})
		case <-e.closed:
			return
		}
	}
}
