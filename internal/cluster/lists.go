package cluster

import (
	"context"
	"encoding/json"
	"hash/fnv"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tickd/tickd/internal/instrument"
)

const (
	// wantEvery is how often a node says again what it has and wants, in case a message was lost.
	wantEvery = instrument.AskerSilence / 3
	// listPause is the least time between two sendings of one feed's list.
	listPause = time.Second
	// listMessages may wait. It is more than the parts of the longest list.
	listMessages = 4096
)

// An exchange shares a board with the other nodes. Each node tells all that could own a feed which symbols
// its subscribers name, so that a standby knows them when it takes over. The owner sends its list to all.
// Both go on subjects of their own, which a node that knows neither does not listen to.
type exchange struct {
	node     *Node
	board    *instrument.Board
	listener listener
	feeds    map[string]*exchanged
	arriving map[string]*assembly // by subject
}

// exchanged is what was last said of one feed.
type exchanged struct {
	symbols        []string
	syncs, version uint64
	// owed means that some node lacks the list.
	owed           bool
	wanted, listed time.Time
}

// A listBody is a Posting on its way.
type listBody struct {
	Venue       string                  `json:"venue,omitzero"`
	Market      string                  `json:"market,omitzero"`
	Instruments []instrument.Instrument `json:"instruments,omitempty"`
	Failure     string                  `json:"failure,omitzero"`
	Never       bool                    `json:"never,omitzero"`
}

func (n *Node) wantSubject(feed, node string) string { return n.subject("want", feed, node) }
func (n *Node) listSubject(feed string) string       { return n.subject("list", feed) }

func (n *Node) exchangeLists(ctx context.Context) error {
	messages := make(chan *nats.Msg, listMessages)
	x := &exchange{
		node: n, board: n.hub.Lists(), listener: listener{node: n, into: messages},
		feeds: map[string]*exchanged{}, arriving: map[string]*assembly{},
	}
	defer x.listener.listen()
	checks := time.NewTicker(checkEvery)
	defer checks.Stop()
	for {
		select {
		case message := <-messages:
			x.take(message)
		case <-checks.C:
			x.check()
		case <-ctx.Done():
			return nil
		}
	}
}

func (x *exchange) check() {
	n, records := x.node, map[string]feedRecord{}
	var subjects []string
	n.feedsWhere(func(r *feedRecord) bool {
		if !r.removed {
			records[r.Name], subjects = *r, append(subjects, n.listSubject(r.Name))
		}
		if r.named {
			subjects = append(subjects, n.wantSubject(r.Name, "*"))
		}
		return false
	})
	x.listener.listen(subjects...)
	maps.DeleteFunc(x.feeds, func(feed string, _ *exchanged) bool { return records[feed].Name == "" })
	if !n.isConnected() {
		return
	}
	for feed := range records {
		if x.feeds[feed] == nil {
			x.feeds[feed] = new(exchanged)
			x.board.Expect(feed)
		}
		posting, _ := x.board.Posting(feed)
		if x.sendWant(feed, posting, records[feed].Syncs); records[feed].owned {
			x.sendList(feed, posting)
		}
	}
}

// sendWant also speaks after each sync, which may be with an owner that has only just started.
func (x *exchange) sendWant(feed string, posting instrument.Posting, syncs uint64) {
	last, symbols := x.feeds[feed], x.board.Asked(feed)
	if time.Since(last.wanted) < wantEvery && syncs == last.syncs && slices.Equal(symbols, last.symbols) {
		return
	}
	body, _ := json.Marshal(symbols) // strings always encode
	if x.node.send(x.node.wantSubject(feed, x.node.id), envelope{Kind: wantKind, Number: versionOf(posting)}, body) == nil {
		last.symbols, last.syncs, last.wanted = symbols, syncs, time.Now()
	}
}

func (x *exchange) sendList(feed string, posting instrument.Posting) {
	last, version := x.feeds[feed], versionOf(posting)
	if version == 0 || version == last.version && !last.owed || time.Since(last.listed) < listPause {
		return
	}
	list := listBody{Market: posting.Market, Failure: posting.Failure, Never: posting.Never}
	if posting.List != nil {
		list.Venue, list.Instruments = posting.List.Venue, posting.List.All
	}
	body, _ := json.Marshal(list)                                                              // it holds nothing that cannot be encoded
	_ = x.node.send(x.node.listSubject(feed), envelope{Kind: listKind, Number: version}, body) // who lacks it says so
	last.version, last.owed, last.listed = version, false, time.Now()
}

// versionOf is 0 while the first list is on its way.
func versionOf(p instrument.Posting) uint64 {
	switch {
	case p.List != nil:
		return p.List.Digest
	case p.Failure == "":
		return 0
	}
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(p.Failure)) // never fails
	return hash.Sum64()
}

// take passes over a message that is damaged, since all is said again.
func (x *exchange) take(message *nats.Msg) {
	e, part, err := x.node.open(message)
	if err != nil {
		return
	}
	if x.arriving[message.Subject] == nil {
		x.arriving[message.Subject] = new(assembly)
	}
	body, whole, err := x.arriving[message.Subject].add(&e, part)
	if whole || err != nil {
		delete(x.arriving, message.Subject)
	}
	switch last := lastToken(message.Subject); {
	case whole && e.Kind == wantKind:
		x.takeWant(lastToken(strings.TrimSuffix(message.Subject, "."+last)), last, e.Number, body)
	case whole && e.Kind == listKind:
		x.takeList(last, e.Number, body)
	}
}

func (x *exchange) takeWant(feed, node string, version uint64, body []byte) {
	var symbols []string
	if x.feeds[feed] == nil || json.Unmarshal(body, &symbols) != nil {
		return
	}
	x.board.Ask(feed, node, symbols)
	if posting, _ := x.board.Posting(feed); versionOf(posting) != version {
		x.feeds[feed].owed = true
	}
}

// takeList keeps a list that this node has, if the owner has yet to get one.
func (x *exchange) takeList(feed string, version uint64, body []byte) {
	if x.feeds[feed] == nil {
		return
	}
	var owned bool
	var list listBody
	x.node.record(feed, func(r *feedRecord) { owned = r.owned })
	held, _ := x.board.Posting(feed)
	if owned || versionOf(held) == version || json.Unmarshal(body, &list) != nil {
		return
	}
	posting := instrument.Posting{Market: list.Market, Failure: list.Failure, Never: list.Never}
	if len(list.Instruments) > 0 {
		posting.List = instrument.NewList(list.Venue, list.Instruments)
		posting.List.Digest = version // a newer node's list may have fields that this one has passed over
	}
	if posting.List != nil || posting.Never || held.List == nil {
		x.board.Post(feed, posting)
	}
}
