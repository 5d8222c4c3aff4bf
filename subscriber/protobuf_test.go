package subscriber

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/tickd/tickd/internal/config"
)

func TestProtobufResumesAndCarriesLargeBooks(t *testing.T) {
	overEachTransport(t, func(t *testing.T, over transport) {
		r := newRig(t, over, config.Server{})
		epoch := r.follow(trades).epoch
		r.publish(trade(), trade(), trade())
		r.publishBook(3000)

		p := r.connect("?encoding=Protobuf")
		p.seq = 2
		p.send(fmt.Sprintf(`{"op":"subscribe","id":"a","streams":[%[1]q,%[2]q],"resume":{%[1]q:{"epoch":%[3]q,"seq":2}}}`, trades, book, epoch))
		if reply := p.expect("subscribed"); reply.ID != "a" || p.binary == nil {
			t.Fatalf("got %+v, and binary is %t", reply, p.binary != nil)
		}
		if resumed := p.expect("trade"); resumed.Stream != trades {
			t.Errorf("the first resumed trade is of %q", resumed.Stream)
		}
		if snapshot := p.expect("trade", "status", "book"); snapshot.Stream != book || len(snapshot.Bids) != 3000 {
			t.Errorf("got %d bids of %q", len(snapshot.Bids), snapshot.Stream)
		}
		r.publish(trade())
		if last := p.expect("status", "trade"); last.Stream != trades {
			t.Errorf("the live trade is of %q", last.Stream)
		}
	})
}

func TestProtobufHasHeartbeats(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newRig(t, inMemory, config.Server{}).connect("?encoding=protobuf")
		if m, err := p.read(); err != nil || m.Type != "heartbeat" || m.Time.IsZero() || p.binary == nil {
			t.Errorf("got %+v, %v; want a binary heartbeat", m, err)
		}
	})
}

func TestUnknownEncodingGetsJSONAndAWarning(t *testing.T) {
	p := newRig(t, plain, config.Server{}).connect("?encoding=msgpack")
	if warning := p.expect("warning"); !strings.Contains(warning.Text, `no encoding "msgpack"`) || p.binary != nil {
		t.Errorf("got %+v", warning)
	}
}
