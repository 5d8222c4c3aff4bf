package cluster_test

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tickd/tickd/internal/admin"
	"github.com/tickd/tickd/internal/cluster"
	"github.com/tickd/tickd/internal/testkit"
	"github.com/tickd/tickd/internal/testkit/daemontest"
	"github.com/tickd/tickd/internal/testkit/natstest"
	"github.com/tickd/tickd/internal/testkit/venuetest"
	"github.com/tickd/tickd/market"
	"github.com/tickd/tickd/supervise"
)

const trades = "x:trades:BTC-USDT"

// A rig is one NATS server and one venue, which is feed x.
type rig struct {
	t      *testing.T
	server *natstest.Server
	venue  *venuetest.Venue
	feed   string
}

func newRig(t *testing.T, natsSettings string) *rig {
	t.Parallel()
	r := &rig{t: t, server: natstest.Start(t, 1, natsSettings)[0], venue: venuetest.Start(t)}
	r.venue.Respond(venuetest.BinanceAcks)
	r.feed = fmt.Sprintf("[[feed]]\nname = 'x'\nvenue = 'binance'\nsymbols = ['BTC-USDT']\nurl = %q\nrest_url = %q\nbackfill = '0s'\n", r.venue.URL(), r.venue.RESTURL())
	return r
}

// joining gives a node whose feeds start afresh wherever they move.
func joining(address, node string) string {
	return fmt.Sprintf("[cluster]\nnats = 'nats://%s'\nnode = %q\ndrain = '0s'\nhandover = '0s'\n", address, node)
}

func (r *rig) node(name, more string) *daemontest.Daemon {
	return daemontest.Start(r.t, joining(r.server.Address, name)+more)
}

// accept returns the owner's connection, once it has subscribed.
func (r *rig) accept() *venuetest.Conn {
	conn := r.venue.Accept()
	conn.AwaitBinanceStreams("btcusdt@trade")
	return conn
}

// peer connects to NATS as a node would.
func (r *rig) peer() *nats.Conn {
	peer, err := nats.Connect(r.server.Address, nats.Timeout(time.Minute))
	r.must(err)
	r.t.Cleanup(peer.Close)
	return peer
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func sell(conn *venuetest.Conn, ids ...int) {
	for _, id := range ids {
		conn.Send(venuetest.BinanceTrade("BTCUSDT", id, "100", "1"))
	}
}

func status(d *daemontest.Daemon) (s cluster.Status) {
	d.Call("GET /v1/cluster", &s)
	return s
}

// roles gives, for example, "x edge a true": each feed's name, role and owner, and if it is in sync.
func roles(d *daemontest.Daemon) string {
	var texts []string
	for _, feed := range status(d).Feeds {
		texts = append(texts, fmt.Sprint(feed.Name, " ", feed.Role, " ", feed.Owner, " ", feed.InSync))
	}
	return strings.Join(texts, ", ")
}

func (r *rig) await(d *daemontest.Daemon, want string) {
	r.t.Helper()
	testkit.Eventually(r.t, "a node's roles are "+want, func() bool { return roles(d) == want })
}

// expectTakeover passes over repeats of a state, and the waiting that a late joiner may not see.
func expectTakeover(t *testing.T, s *daemontest.Subscriber, trade string) {
	t.Helper()
	words := slices.DeleteFunc(strings.Fields(daemontest.Words(s.Until("live"))), func(word string) bool { return word == "waiting" })
	if got, want := strings.Join(slices.Compact(words), " "), "stale reset "+trade+" live"; got != want {
		t.Errorf("a subscriber got %s, want %s", got, want)
	}
}

func TestClientResumesOnAnotherNodeWithNothingMissed(t *testing.T) {
	r := newRig(t, "")
	owner := r.node("a", r.feed)
	conn := r.accept()
	sell(conn, 1)
	near := owner.Subscribe(trades)
	greeting := near.Until("live")
	first, second := r.node("e1", ""), r.node("e2", "")

	far := first.Subscribe(trades)
	at := far.Expect("t1 live")[1]
	if want := greeting[len(greeting)-1]; at.Epoch != want.Epoch || at.Seq != want.Seq {
		t.Errorf("the edge is at %s/%d, want the owner's %s/%d", at.Epoch, at.Seq, want.Epoch, want.Seq)
	}
	if err := first.Stop(); err != nil {
		t.Fatal(err)
	}
	sell(conn, 2, 3, 5)
	second.Subscribe(trades).Until("t5")
	moved := second.Dial("")
	moved.Send(fmt.Sprintf(`{"op":"subscribe","streams":[%q],"resume":{%[1]q:{"epoch":%q,"seq":%d}}}`, trades, at.Epoch, at.Seq))
	moved.Expect("subscribed t2 t3 gap(1) t5 live")
}

func TestEdgeServesPerpetualsAsTheirOwnerDoes(t *testing.T) {
	r := newRig(t, "")
	owner := r.node("a", "[[feed]]\nname = 'x'\nvenue = 'sim'\nsymbols = ['BTC-USD']\nchannels = ['funding', 'liquidations']\nsim.rate = 200\n")
	r.await(owner, "x owner a true")
	edge := r.node("e", "")
	r.await(edge, "x edge a true")
	for _, name := range []string{"x:funding:BTC-USD", "x:liquidations:BTC-USD"} {
		owner.Subscribe(name).Until("live")
		far := edge.Subscribe(name)
		greeting := far.Until("live")
		at, got := greeting[len(greeting)-1], far.Next()
		near := owner.Dial("")
		near.Send(fmt.Sprintf(`{"op":"subscribe","streams":[%q],"resume":{%[1]q:{"epoch":%q,"seq":%d}}}`, name, at.Epoch, at.Seq))
		near.Expect("subscribed")
		if want := near.Next(); len(greeting) < 2 || fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("the edge gave %s and then %+v; want a value before live, and then the owner's %+v", daemontest.Words(greeting), got, want)
		}
	}
}

func TestStoppingNodeIsUnreadyAndHandsOverBeforeItCloses(t *testing.T) {
	r := newRig(t, "")
	owner := daemontest.Start(t, strings.Replace(joining(r.server.Address, "a"), "0s", "4s", 1)+r.feed)
	conn := r.accept()
	standby := r.node("b", r.feed)
	r.await(standby, "x standby a true")
	var feeds []struct{ Standby, Connected bool }
	if standby.Call("GET /v1/feeds", &feeds); !feeds[0].Standby || r.venue.Dials() != 1 {
		t.Errorf("the standby shows %+v, and the venue had %d dials; want it idle, and 1", feeds, r.venue.Dials())
	}
	sell(conn, 1)
	leaving, staying := owner.Subscribe(trades), standby.Subscribe(trades)
	leaving.Until("live")
	staying.Until("live")

	go func() { _ = owner.Stop() }() // the clean-up checks how it ended
	next := r.accept()
	conn.AwaitClose()
	if got := owner.Call("GET /readyz", nil); got != http.StatusServiceUnavailable {
		t.Errorf("/readyz = %d, want 503", got)
	}
	sell(next, 2)
	expectTakeover(t, leaving, "t2")
	expectTakeover(t, staying, "t2")
	r.await(standby, "x owner b true")
}

func TestNodeThatIsCutOffOrBehindSaysStaleAndFillsTheHole(t *testing.T) {
	r := newRig(t, "")
	r.node("a", r.feed)
	conn, path := r.accept(), r.server.Relay(t)
	edge := daemontest.Start(t, joining(path.Address, "e"))
	sell(conn, 1)
	s := edge.Subscribe(trades)
	s.Until("live")

	mend := path.Sever()
	s.Expect("stale")
	if got := edge.Call("GET /readyz", nil); got != http.StatusServiceUnavailable {
		t.Errorf("/readyz = %d, want 503", got)
	}
	sell(conn, 2, 3)
	mend()
	s.Expect("t2 t3 live")

	release := path.Stall()
	defer release()
	sell(conn, 4)
	s.Expect("stale")
	release()
	s.Expect("t4 live")

	for _, path := range []string{"cluster/follower", "cluster/connection"} {
		edge.Call("POST /v1/tree/crash?path="+path, nil)
		s.Expect("stale live")
	}
}

func TestOwnerThatCannotRenewStopsBeforeAnotherDialsAndIsThenIgnored(t *testing.T) {
	r := newRig(t, "")
	path := r.server.Relay(t)
	owner := daemontest.Start(t, joining(path.Address, "a")+r.feed)
	conn := r.accept()
	standby := r.node("b", r.feed)
	sell(conn, 1)
	near, far := owner.Subscribe(trades), standby.Subscribe(trades)
	near.Until("live")
	far.Until("live")

	release := path.Stall()
	defer release()
	sell(conn, 2) // it reaches NATS only after the takeover
	near.Expect("t2")
	next := r.venue.Accept()
	select {
	case <-conn.Closed():
	default:
		t.Error("the venue has two connections")
	}
	next.AwaitBinanceStreams("btcusdt@trade")
	sell(next, 7)
	expectTakeover(t, far, "t7")

	release()
	expectTakeover(t, near, "t7")
	sell(next, 8)
	near.Expect("t8")
	far.Expect("t8")
}

func TestClusterComesBackAfterNATSLosesItsStore(t *testing.T) {
	r := newRig(t, "")
	r.node("a", r.feed)
	sell(r.accept(), 1)
	s := r.node("e", "").Subscribe(trades)
	s.Until("live")

	r.server.Kill()
	s.Expect("stale")
	r.server.Forget()
	r.server.Restart()
	sell(r.accept(), 2)
	if read := s.Until("t2"); !strings.Contains(daemontest.Words(read), "reset") {
		t.Errorf("got %s, want a reset before the new owner's trade", daemontest.Words(read))
	}
}

func TestBookLargerThanThePayloadLimitCrosses(t *testing.T) {
	r := newRig(t, "max_payload: 4096")
	var bids venuetest.Levels
	for price := 3000; price > 0; price-- {
		bids = append(bids, [2]string{fmt.Sprint(price), "1.5"})
	}
	r.venue.HandleREST(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, venuetest.BinanceSnapshot(10, bids, venuetest.Levels{{"4000", "1"}}))
	})
	r.node("a", r.feed+"channels = ['trades', 'book']\n")
	conn := r.accept()
	early := r.node("e1", "").Subscribe("x:book:*")
	conn.Send(venuetest.BinanceDepth("BTCUSDT", 10, 11, venuetest.Levels{{"1", "1.5"}}, nil))

	for _, s := range []*daemontest.Subscriber{early, r.node("e2", "").Subscribe("x:book:*")} {
		read := s.Until("snapshot")
		if book := read[len(read)-1]; len(book.Bids) != len(bids) || len(book.Asks) != 1 {
			t.Errorf("the snapshot has %d bids and %d asks, want %d and 1", len(book.Bids), len(book.Asks), len(bids))
		}
	}
}

func TestEdgeFollowsItsListAndTheOwnersReloads(t *testing.T) {
	r := newRig(t, "")
	sim := func(name, symbols string) string {
		return fmt.Sprintf("[[feed]]\nname = %q\nvenue = 'sim'\nchannels = ['trades']\nsymbols = [%s]\n", name, symbols)
	}
	owner := r.node("a", sim("one", "'A-USD'")+sim("two", "'A-USD'"))
	edge := r.node("e", "follow = ['One']\n")
	r.await(edge, "one edge a true")
	s := edge.Subscribe("*:*:*")
	s.Until("live")

	reach := func(stream string, state market.State) {
		for m := s.Next(); m.Stream != stream || m.State != state; m = s.Next() {
			if !strings.HasPrefix(m.Stream, "one:") || !m.Simulated {
				t.Fatalf("got %+v, want only simulated objects of feed one", m)
			}
		}
	}
	owner.Save(joining(r.server.Address, "a") + sim("one", "'A-USD', 'B-USD'") + sim("two", "'A-USD'"))
	reach("one:trades:B-USD", market.Live)
	owner.Save(joining(r.server.Address, "a") + sim("two", "'A-USD'"))
	reach("one:trades:B-USD", market.Removed)
	r.await(edge, "")
	r.await(owner, "two owner a true")
}

func TestLoginAndTLSAreUsedAndNoSecretIsShown(t *testing.T) {
	certificate, key := filepath.Join(t.TempDir(), "cert.pem"), filepath.Join(t.TempDir(), "key.pem")
	public, private := daemontest.SelfSigned(t)
	if err := errors.Join(os.WriteFile(certificate, public, 0o600), os.WriteFile(key, private, 0o600)); err != nil {
		t.Fatal(err)
	}
	r := newRig(t, fmt.Sprintf("authorization {user: tickd, password: right-secret}\ntls {cert_file: %q, key_file: %q, ca_file: %[1]q, verify: true}", certificate, key))
	secured := fmt.Sprintf("tls_ca = %q\ntls_cert = %[1]q\ntls_key = %q\n", certificate, key)
	owner := r.node("a", secured+"user = 'tickd'\npassword = 'right-secret'\n"+r.feed)
	edge := daemontest.Start(t, joining("tickd:right-secret@"+r.server.Address, "e")+secured)
	r.await(edge, "x edge a true")

	refused := daemontest.StartUnready(t, joining("tickd:wrong-secret@"+r.server.Address, "w")+secured)
	testkit.Eventually(t, "the refusal shows", func() bool {
		return strings.Contains(strings.ToLower(status(refused).LastError), "authorization violation")
	})
	for _, d := range []*daemontest.Daemon{owner, edge, refused} {
		if shown := fmt.Sprint(d.Log(), status(d)); strings.Contains(shown, "-secret") {
			t.Errorf("a password is in:\n%s", shown)
		}
	}

	refused.Save(joining("tickd:right-secret@"+r.server.Address, "w") + secured)
	var changes admin.Changes
	if refused.Call("POST /v1/reload", &changes); len(changes.NeedsRestart) > 0 {
		t.Errorf("after a new password, %v needs a restart; want none", changes.NeedsRestart)
	}
	r.await(refused, "x edge a true")
}

func TestNewerFormatIsReportedAndChangesNothing(t *testing.T) {
	r := newRig(t, "")
	r.node("a", r.feed)
	conn := r.accept()
	sell(conn, 1)
	edge := r.node("e", "")
	s := edge.Subscribe(trades)
	s.Until("live")

	r.must(r.peer().Publish("tickd.feed.x", []byte(`{"v":2,"kind":"end"}`+"\n")))
	testkit.Eventually(t, "the version is reported", func() bool { return strings.Contains(status(edge).LastError, "version 2") })
	sell(conn, 2)
	s.Expect("t2")
}

func TestStoppedFeedStaysOutOfTheClusterThroughAnEdit(t *testing.T) {
	r := newRig(t, "")
	d := r.node("a", r.feed)
	r.accept()
	standby := r.node("b", r.feed)
	r.await(standby, "x standby a true")
	steer(t, d, "stop", "feeds/x")
	conn := r.accept()
	sell(conn, 1)
	r.await(d, "x edge b true")
	s := d.Subscribe(trades)
	s.Until("live")

	d.Save(joining(r.server.Address, "a") + r.feed + "breaker.failures = 9\n")
	d.Call("POST /v1/reload", nil)
	if state := d.Child("feeds/x").State; state != supervise.StateStopped {
		t.Fatalf("after the edit the feed is %s, want it stopped", state)
	}
	sell(conn, 2)
	s.Expect("t2")
	steer(t, d, "start", "feeds/x")
	r.await(d, "x standby b true")
}
