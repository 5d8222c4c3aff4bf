// Package simulator is a made-up exchange on a loopback WebSocket, so that all of tickd runs with
// no account and no network. It lists any pair that is asked for.
//
// A client sends requests, and gets an answer to each:
//
//	{"op":"subscribe","id":1,"channel":"book","symbols":["BTC-USD"]}
//	{"type":"ack","id":1}
//	{"type":"error","id":1,"message":"…"}
//
// Data is timed in Unix microseconds. A book starts with a snapshot, and each update follows the
// seq before it. A quote has the seq of the book whose top it is.
//
//	{"type":"trade","symbol":"BTC-USD","time":1,"id":7,"price":"9.50","size":"0.1000","side":"buy"}
//	{"type":"quote","symbol":"BTC-USD","time":1,"seq":8,"bid":["9.49","2.0000"],"ask":["9.50","1.0000"]}
//	{"type":"snapshot","symbol":"BTC-USD","time":1,"seq":8,"bids":[["9.49","2.0000"]],"asks":[]}
//	{"type":"update","symbol":"BTC-USD","time":1,"seq":9,"bids":[["9.49","0.0000"]],"asks":[]}
//
// Each pair is also a perpetual, whose objects have the types and fields of tickd's own.
//
//	{"type":"funding","symbol":"BTC-USD","time":1,"rate":"-0.000012","next":2,"interval_s":3600}
package simulator

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/gorilla/websocket"

	"github.com/tickd/tickd/supervise"
)

const handshakeTimeout = 5 * time.Second

// Options set up the exchange.
type Options struct {
	// Rate is how many times a second each symbol trades.
	Rate float64
	// DropEvery is how long the exchange runs between outages, or 0 for none. An outage cuts every
	// connection and refuses new ones for DropFor.
	DropEvery, DropFor time.Duration
}

// An Exchange serves one market to all of its connections.
type Exchange struct {
	settings Options
	listener net.Listener
	floor    *floor
	running  sync.WaitGroup
}

// Listen opens a loopback port, which Serve must follow to close it again.
func Listen(settings Options) (*Exchange, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("start the simulator: %w", err)
	}
	return &Exchange{settings: settings, listener: listener, floor: newFloor()}, nil
}

// URL returns the address to dial.
func (e *Exchange) URL() string { return "ws://" + e.listener.Addr().String() + "/" }

// Serve runs the exchange until ctx ends, and leaves no socket or goroutine behind.
func (e *Exchange) Serve(ctx context.Context) error {
	defer e.running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	server := &http.Server{
		Handler:           http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { e.admit(ctx, w, r) }),
		ReadHeaderTimeout: handshakeTimeout,
		ConnState:         e.countHandshakes,
	}
	e.start(ctx, func() { e.floor.trade(ctx, e.settings.Rate) })
	if e.settings.DropEvery > 0 {
		e.start(ctx, func() { e.stageOutages(ctx) })
	}
	e.start(ctx, func() {
		<-ctx.Done()
		e.floor.shut()
		_ = server.Close() // Serve reports what matters
	})
	err := server.Serve(e.listener)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return fmt.Errorf("simulator: %w", err)
}

func (e *Exchange) start(ctx context.Context, f func()) {
	e.running.Add(1)
	supervise.Go(ctx, func(context.Context) error {
		defer e.running.Done()
		f()
		return nil
	})
}

// countHandshakes makes Serve wait for the goroutines of net/http. Past a hijack, admit counts
// itself.
func (e *Exchange) countHandshakes(_ net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		e.running.Add(1)
	case http.StateHijacked, http.StateClosed:
		e.running.Done()
	case http.StateActive, http.StateIdle:
	}
}

func (e *Exchange) admit(ctx context.Context, w http.ResponseWriter, r *http.Request) {
	e.running.Add(1)
	defer e.running.Done()
	if !e.floor.isOpen() {
		http.Error(w, "simulated outage", http.StatusServiceUnavailable)
		return
	}
	socket, err := new(websocket.Upgrader).Upgrade(w, r, nil)
	if err != nil {
		return // Upgrade has answered
	}
	m := newMember(socket)
	if !e.floor.join(m) {
		m.cut()
		return
	}
	e.start(ctx, m.write)
	e.start(ctx, func() {
		defer e.floor.leave(m)
		m.read(e.floor)
	})
}

func (e *Exchange) stageOutages(ctx context.Context) {
	for pause(ctx, e.settings.DropEvery) {
		e.floor.suspend()
		if pause(ctx, e.settings.DropFor) {
			e.floor.reopen()
		}
	}
}

// pause reports whether d passed before ctx ended.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
