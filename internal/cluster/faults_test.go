package cluster_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tickd/tickd/internal/testkit"
	"github.com/tickd/tickd/internal/testkit/daemontest"
)

func steer(t *testing.T, d *daemontest.Daemon, verb, path string) {
	t.Helper()
	if got := d.Call("POST /v1/tree/"+verb+"?path="+path, nil); got != http.StatusOK {
		t.Fatalf("%s %s = %d, want 200", verb, path, got)
	}
}

func TestNodesGoOnWithANewConnectionToNATS(t *testing.T) {
	r := newRig(t, "")
	owner := r.node("a", r.feed)
	conn := r.accept()
	sell(conn, 1)
	edge := r.node("e", "")
	s := edge.Subscribe(trades)
	s.Until("live")

	steer(t, owner, "crash", "cluster/connection")
	for _, path := range []string{"cluster/connection", "cluster/follower"} {
		steer(t, edge, "stop", path)
		s.Expect("stale")
		if got := edge.Call("GET /readyz", nil); got != http.StatusServiceUnavailable {
			t.Errorf("/readyz without %s = %d, want 503", path, got)
		}
		steer(t, edge, "start", path)
		s.Expect("live")
	}
	sell(conn, 2)
	s.Expect("t2")
}

func TestOwnerWhosePipelineIsDownLeavesTheFeedToAnother(t *testing.T) {
	r := newRig(t, "")
	owner := r.node("a", r.feed)
	sell(r.accept(), 1)
	r.node("b", r.feed)
	s := owner.Subscribe(trades)
	s.Until("live")

	steer(t, owner, "stop", "pipeline/validator")
	sell(r.accept(), 2)
	expectTakeover(t, s, "t2")
}

func TestFeedThatLeavesTheConfigIsRemovedWhereNothingElseKeepsIt(t *testing.T) {
	r := newRig(t, "")
	other := "[[feed]]\nname = 'y'\nvenue = 'sim'\nsymbols = ['A-USD']\n"
	owner := r.node("a", r.feed+other)
	r.await(owner, "x owner a true, y owner a true")
	choosy, edge := r.node("b", "follow = ['z']\n"+r.feed), r.node("e", "")
	r.await(choosy, "x standby a true")

	choosy.Save(joining(r.server.Address, "b") + "follow = ['z']\n")
	choosy.Call("POST /v1/reload", nil)
	steer(t, owner, "stop", "feeds/y")
	owner.Save(joining(r.server.Address, "a") + r.feed)
	r.await(choosy, "")
	r.await(owner, "x owner a true")
	r.await(edge, "x edge a true")
}

func TestRepeatedQuestionIsAnsweredOnce(t *testing.T) {
	r := newRig(t, "")
	r.node("a", r.feed)
	r.accept()
	peer := r.peer()
	next := func(subject string) func() (term string, attempt int) {
		subscription, err := peer.SubscribeSync(subject)
		r.must(err)
		return func() (string, int) {
			message, err := subscription.NextMsg(daemontest.Patience)
			r.must(err)
			var head struct {
				Term    string
				Attempt int
			}
			r.must(json.NewDecoder(bytes.NewReader(message.Data)).Decode(&head))
			return head.Term, head.Attempt
		}
	}
	term, _ := next("tickd.feed.x")()
	nextState := next("tickd.node.p.x")
	for want := 1; want <= 2; want++ {
		for range 5 {
			r.must(peer.Publish("tickd.sync.x.p", fmt.Appendf(nil, `{"v":1,"kind":"sync","term":%q,"n":%d}`+"\n{}", term, want)))
		}
		if _, got := nextState(); got != want {
			t.Errorf("the answer is to attempt %d, want %d", got, want)
		}
	}
}

// Such an owner goes on by its standbys' promises, through an outage of JetStream in which its key has expired.
func TestNodeLeavesAFreeLeaseToAnOwnerThatItCanHear(t *testing.T) {
	for _, way := range []string{"it starts", "it reaches NATS late", "a reload names the feed"} {
		t.Run(way, func(t *testing.T) {
			r := newRig(t, "")
			peer, path := r.peer(), r.server.Relay(t)
			answers, err := peer.SubscribeSync("tickd.sync.x.*")
			r.must(err)
			silence := speakAsOwner(t, peer)
			switch config := joining(path.Address, "b"); way {
			case "it starts":
				daemontest.StartUnready(t, config+r.feed)
			case "it reaches NATS late":
				release := path.Stall()
				d := daemontest.StartUnready(t, config+r.feed)
				testkit.Eventually(t, "the feed's service runs", func() bool { return d.Child("feeds/x").State == "running" })
				release()
			default:
				config += "follow = ['z']\n"
				d := daemontest.Start(t, config)
				d.Save(config + r.feed)
				d.Call("POST /v1/reload", nil)
			}
			testkit.Eventually(t, "the node promises, or dials", func() bool {
				answer, err := answers.NextMsg(time.Millisecond)
				return err == nil && bytes.Contains(answer.Data, []byte(`"heard":"T"`)) || r.venue.Dials() > 0
			})
			if r.venue.Dials() > 0 {
				t.Fatal("the node dialled beside the owner")
			}
			silence()
			r.accept()
		})
	}
}

// speakAsOwner sends empty journals of feed x until the returned function is called.
func speakAsOwner(t *testing.T, peer *nats.Conn) (silence func()) {
	ctx, silence := context.WithCancel(t.Context())
	go func() {
		for n, began := 1, time.Now(); ctx.Err() == nil; n++ {
			journal := fmt.Appendf(nil, `{"v":1,"kind":"journal","term":"T","rank":1,"node":"a","n":%d,"age":%d}`+"\n", n, time.Since(began))
			_ = peer.Publish("tickd.feed.x", journal) // it fails once the test is over
			time.Sleep(100 * time.Millisecond)
		}
	}()
	return silence
}

func TestDocumentedPermissionsAreEnough(t *testing.T) {
	r := newRig(t, `authorization {users: [{user: u, password: p, permissions: {subscribe: "tickd.>", publish: [
		"tickd.>", "$KV.tickd-leases.*", "$JS.API.INFO", "$JS.API.STREAM.*.KV_tickd-leases", "$JS.API.DIRECT.GET.KV_tickd-leases.>"]}}]}`)
	config := "user = 'u'\npassword = 'p'\n" + r.feed
	owner := r.node("a", config)
	r.accept()
	standby := r.node("b", config)
	r.await(standby, "x standby a true")
	steer(t, owner, "stop", "feeds/x")
	r.await(owner, "x edge b true")
	if got := status(owner).LastError + status(standby).LastError; got != "" {
		t.Errorf("last_error = %q, want none", got)
	}
}

func TestBucketWhoseKeysLastAnotherTimeIsRefused(t *testing.T) {
	r := newRig(t, "")
	js, err := jetstream.New(r.peer())
	r.must(err)
	_, err = js.CreateKeyValue(t.Context(), jetstream.KeyValueConfig{Bucket: "tickd-leases"})
	r.must(err)
	d := r.node("a", r.feed)
	testkit.Eventually(t, "the bucket is reported", func() bool { return strings.Contains(status(d).LastError, "TTL of 6s") })
	if got := fmt.Sprint(r.venue.Dials(), strings.Count(d.Log(), "TTL")); got != "0 1" {
		t.Errorf("dials and log lines = %s, want 0 1", got)
	}
}
