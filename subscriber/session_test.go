package subscriber

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"github.com/tickd/tickd/internal/config"
	"github.com/tickd/tickd/internal/testkit"
)

func TestSubscriberGetsEveryTradeInOrder(t *testing.T) {
	overEachTransport(t, func(t *testing.T, over transport) {
		r := newRig(t, over, config.Server{})
		p := r.connect("")
		p.send(`{"op":"subscribe","id":"one","streams":["X:trades:a"]}`)
		if got := p.expect("subscribed"); got.ID != "one" || got.Mode != "all" || !slices.Equal(got.Streams, []string{trades}) {
			t.Errorf("reply = %+v, want id one, mode all and %s", got, trades)
		}
		p.expect("trade", "status")
		r.publishTrades(300)
		p.readUpTo(301)
	})
}

func TestURLCanAskForModeLatest(t *testing.T) {
	r := newRig(t, plain, config.Server{})
	r.publishBook(5)
	p := r.connect("?streams=" + book + ",&mode=Latest&interval_ms=1&depth=2")
	p.expect("subscribed", "book", "status")
	r.publishBook(9)
	if got := p.expect("book"); len(got.Bids) != 2 || !got.Snapshot {
		t.Errorf("got %+v, want a snapshot of 2 levels", got)
	}
}

func TestBadRequestsLeaveTheConnectionOpen(t *testing.T) {
	r := newRig(t, plain, config.Server{})
	p := r.connect("?streams=" + trades + "&depth=deep")
	p.send("subscribe")
	if err := p.WriteMessage(websocket.BinaryMessage, []byte("{}")); err != nil {
		t.Fatal(err)
	}
	p.send(`{"op":"subscribe","id":"mine","streams":7}`)
	if got := p.expect("error", "error", "error", "error"); got.ID != "mine" || got.Code != "bad_request" {
		t.Errorf("got %+v, want a bad_request with id mine", got)
	}
	p.send(`{"op":"subscribe","streams":["*:*:*"]}`)
	p.expect("subscribed")
}

func TestOneSubscriberLeavingDoesNotDisturbAnother(t *testing.T) {
	r := newRig(t, plain, config.Server{})
	leaver, stayer := r.follow(trades), r.follow(trades)
	leaver.send(`{"op":"unsubscribe","streams":["x:trades:A"]}`)
	leaver.expect("unsubscribed")
	r.publishTrades(5)
	leaver.send(`{"op":"unsubscribe","streams":["x:trades:A"]}`)
	leaver.expect("unsubscribed") // and no trade

	leaver.Close()
	testkit.Eventually(t, "one subscriber is left", func() bool { return len(r.List()) == 1 })
	r.publishTrades(5)
	stayer.readUpTo(11)
	if got := r.List()[0]; got.Address != stayer.LocalAddr().String() || got.Streams != 1 || got.Sent == 0 {
		t.Errorf("listed %+v, want the one that stayed, with 1 stream and bytes sent", got)
	}
}

// publishUntilClosing keeps reader, if any, up to date, and returns the newest seq.
func (r *rig) publishUntilClosing(closing int, reader *peer) (seq uint64) {
	r.t.Helper()
	seq = 1
	testkit.Eventually(r.t, "the slow are closed", func() bool {
		r.publishTrades(20)
		if seq += 20; reader != nil {
			reader.readUpTo(seq)
		}
		return len(slices.DeleteFunc(r.List(), func(i Info) bool { return i.Closing == "" || i.Backlog > 0 })) == closing
	})
	return seq
}

func TestFiftyThatNeverReadCostTheReaderNothing(t *testing.T) {
	r := newRig(t, plain, config.Server{MaxBacklog: 256 << 10})
	for range 50 {
		r.follow(trades)
	}
	reader := r.follow(trades)
	seq := r.publishUntilClosing(50, reader)
	r.publishTrades(1)
	reader.readUpTo(seq + 1)
}

func TestSlowSubscriberIsToldAndCanResume(t *testing.T) {
	overEachTransport(t, func(t *testing.T, over transport) {
		r := newRig(t, over, config.Server{})
		slow := r.follow(trades)
		r.Configure(config.Server{MaxBacklog: 128 << 10})
		newest := r.publishUntilClosing(1, nil)
		slow.expectClose(tooSlow)

		again := r.connect("")
		again.seq = slow.seq
		again.send(fmt.Sprintf(`{"op":"subscribe","streams":[%[1]q],"resume":{%[1]q:{"epoch":%q,"seq":%d}}}`, trades, slow.epoch, slow.seq))
		again.expect("subscribed", "trade")
		again.readUpTo(newest)
		again.expect("status")
	})
}

func TestSixteenMegabyteSnapshotIsNotSlowness(t *testing.T) {
	const depth = 320_000
	r := newRig(t, plain, config.Server{MaxBacklog: 64 << 10})
	early := r.follow(book)
	r.publishBook(depth)
	for _, p := range []*peer{early, r.connect("?streams=" + book)} {
		var text []byte
		for !bytes.Contains(text, []byte(`"bids"`)) {
			var err error
			if text, err = p.message(); err != nil {
				t.Fatal(err)
			}
		}
		if got := bytes.Count(text, []byte(`["`)); got != depth || len(text) < 16e6 || !bytes.HasSuffix(text, []byte(`"asks":[]}]`)) {
			t.Errorf("got %d levels in %d bytes, want %d in over 16 MB, alone in their message", got, len(text), depth)
		}
		p.expect("status")
	}
}

func TestPongsNeverLandInsideAHalfWrittenFrame(t *testing.T) {
	overEachTransport(t, func(t *testing.T, over transport) {
		r := newRig(t, over, config.Server{})
		p := r.connect("?streams=" + trades + "," + book)
		p.expect("subscribed", "trade", "status", "status")
		pings, pongs := 0, 0
		ping := func() {
			if pings++; p.WriteControl(websocket.PingMessage, []byte("are you there"), time.Time{}) != nil {
				t.Fatal("could not ping")
			}
		}
		p.SetPongHandler(func(string) error { pongs++; return nil })
		for range 2 {
			r.publishBook(5000)
			r.publishTrades(150)
		}
		for ping(); p.seq < 301; p.next() {
			ping()
		}
		p.send(`{"op":"unsubscribe","streams":["x:book:A"]}`)
		if p.expect("unsubscribed"); pongs != pings {
			t.Errorf("pongs = %d, want %d", pongs, pings)
		}
	})
}

func TestRequestPastTheSizeLimitIsClosedWith1009(t *testing.T) {
	p := newRig(t, plain, config.Server{}).connect("")
	request := `{"op":"subscribe","streams":["y:*:*"]}`
	request += strings.Repeat(" ", maxRequest-len(request))
	p.send(request)
	p.expect("subscribed")
	p.send(request + " ")
	p.expectClose(tooLarge)
}
