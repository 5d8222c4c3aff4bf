package e2e

import (
	"errors"
	"strconv"
	"testing"

	"github.com/gorilla/websocket"

	"github.com/tickd/tickd/internal/testkit"
	"github.com/tickd/tickd/internal/testkit/daemontest"
	"github.com/tickd/tickd/subscriber"
)

func closeCode(s *daemontest.Subscriber) int {
	for {
		if _, _, err := s.Socket.NextReader(); err != nil {
			if closed, ok := errors.AsType[*websocket.CloseError](err); ok {
				return closed.Code
			}
			return 0
		}
	}
}

func TestClientsThatNeverReadCostTheReaderNothing(t *testing.T) {
	t.Parallel()
	v := binance(t)
	d := daemontest.Exec(t, program(t), "[server]\nmax_backlog = \"512KiB\"\n"+feedOn(v, "x"))
	conn, reader := accept(v), d.Subscribe("x:trades:*")
	var idle []*daemontest.Subscriber
	for range 50 {
		idle = append(idle, d.Subscribe("x:trades:*"))
	}

	const round = 1000
	for sent, behind := 0, true; behind; sent += round {
		if sent > 200*round {
			t.Fatalf("after %d trades the idle clients are still being served", sent)
		}
		for id := range round {
			conn.Send(trades(sent + id + 1)...)
		}
		for id := sent + 1; id <= sent+round; {
			if m := reader.Next(); m.Type != "status" {
				equal(t, "the reader's next", daemontest.Word(m), "t"+strconv.Itoa(id))
				id++
			}
		}
		var list []subscriber.Info
		d.Call("GET /v1/subscribers", &list)
		served := 0
		for _, info := range list {
			if served += info.Streams; info.Backlog > 512<<10 {
				t.Fatalf("a backlog of %d bytes is past max_backlog", info.Backlog)
			}
		}
		behind = served > 1
	}
	equal(t, "close code", closeCode(idle[0]), 4008)
}

func TestClientThatLeavesDoesNotDisturbAnother(t *testing.T) {
	b := newBench(t)
	other := b.daemon.Subscribe("x:trades:BTC-USDT")
	other.Send(`{"op":"unsubscribe","streams":["x:trades:BTC-USDT"]}`)
	other.Expect("waiting unsubscribed")
	b.conn.Send(trades(1)...)
	b.Expect("t1 live")
	other.Socket.Close()
	testkit.Eventually(t, "one subscriber is left", func() bool { return *b.daemon.Child("subscribers").Active == 1 })
	b.conn.Send(trades(2)...)
	b.Expect("t2")
}

func TestInterruptClosesSubscribersInOrder(t *testing.T) {
	t.Parallel()
	v := binance(t)
	d := daemontest.Exec(t, program(t), feedOn(v, "x"))
	conn, s := accept(v), d.Subscribe("x:trades:*")
	conn.Send(trades(1)...)
	s.Until("live")
	ended := make(chan error)
	go func() { ended <- d.Stop() }()
	s.Expect("stale")
	equal(t, "close code", closeCode(s), websocket.CloseGoingAway)
	equal(t, "exit", <-ended, nil)
}
