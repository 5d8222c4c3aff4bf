package broadcast_test

import (
	"testing"
	"testing/synctest"
	"time"

	. "github.com/tickd/tickd/broadcast"
	"github.com/tickd/tickd/internal/cluster/replication"
	"github.com/tickd/tickd/internal/record"
)

// yielded returns a wire whose leader has stopped after one trade.
func yielded(t *testing.T) *wire {
	w := newWire(t, 2)
	w.nodes[0].begin("trades:A")
	w.nodes[0].send("trades:A", trade(1), live)
	w.sync(w.nodes[1])
	if w.nodes[0].inSync = w.nodes[0].replica.Yield(time.Second); !w.nodes[0].inSync {
		t.Fatal("the leader did not yield")
	}
	w.nodes[0], w.nodes[1] = w.nodes[1], w.nodes[0]
	w.nodes[0].journal = replication.NewJournal()
	return w
}

func TestOnlyTheSuccessorNumbersOnAndOnlyFromTheBatchThatContinues(t *testing.T) {
	w := yielded(t)
	next, former := w.nodes[0], w.nodes[1]
	near, far := follow(t, next.source, all("x:trades:A")), follow(t, former.source, all("x:trades:A"))
	if !next.replica.Succeed(next.journal, next.replica.Mark()) {
		t.Fatal("the successor was refused")
	}
	former.send("trades:A", trade(7))
	next.send("trades:A", trade(8))
	next.sendIn(record.Batch{Arrived: time.Now(), Continues: true}, "trades:A", live, trade(2))
	w.carry()
	near.expect("trade A 2")
	far.expect("trade A 2")
}

func TestCopyThatWasBrokenOffIsNotContinued(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := yielded(t)
		next, former := w.nodes[0], w.nodes[1]
		mark := next.replica.Mark()
		next.cut()
		if err := next.replica.Restore(runs(nil), Timing{Silence: time.Hour}, Span{}); err != nil || next.replica.Succeed(next.journal, mark) {
			t.Errorf("a copy that was restored since the mark leads, or failed with %v", err)
		}
		time.Sleep(2 * time.Second)
		if former.replica.Succeed(former.journal, former.replica.Mark()) {
			t.Error("a copy whose leader is silent leads")
		}
	})
}
