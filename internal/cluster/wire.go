package cluster

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
)

// version is that of the format between nodes. Keys may be added within one; anything more takes
// a new version, beside which the old must still be spoken so that upgrades can roll.
const version = 1

const (
	// maxPart keeps one large message from holding up the rest, whatever NATS would allow.
	maxPart = 64 << 10
	// envelopeRoom is more than any envelope takes, but for a stream's name, which may grow by jsonGrowth.
	envelopeRoom, jsonGrowth = 896, 6
	// maxBody is more than the state of any feed.
	maxBody = 1 << 30
)

// The kinds of message.
const (
	journalKind = "journal" // the next objects, or none to show that the owner is there
	endKind     = "end"     // the owner has given the feed up
	passKind    = "pass"    // the owner has stopped, and leaves its lease and its state to this node
	passedKind  = "passed"  // this node has passed the feed on; it is said only to its own mirror
	syncKind    = "sync"    // a mirror's positions
	stateKind   = "state"   // the answer
	standbyKind = "standby" // the node would take the feed over
	probeKind   = "probe"   // asks for nothing; NATS answers it if the node has gone
	wantKind    = "want"    // the symbols that a node's subscribers name
	listKind    = "list"    // the feed's instruments
)

// An envelope is the first line of every message. The body follows, or one part of it.
type envelope struct {
	Version int    `json:"v"`
	Kind    string `json:"kind"`
	// Term names one node's time as the owner, and Rank orders terms.
	Term string `json:"term"`
	Rank uint64 `json:"rank,omitzero"`
	Node string `json:"node,omitzero"`
	// Number counts a term's journals, from 1. A state leads up to that number, and a sync is the
	// mirror's attempt of that number. In a want or a list, it is the version of the sender's list.
	Number uint64 `json:"n,omitzero"`
	// Attempt is the sync that a state answers.
	Attempt uint64 `json:"attempt,omitzero"`
	// Heard makes a standby's message a promise. It is the term of the journal whose Age it repeats.
	Heard string `json:"heard,omitzero"`
	// Age is the term's, on the owner's clock.
	Age  time.Duration `json:"age,omitzero"`
	Part int           `json:"part,omitzero"`
	More bool          `json:"more,omitzero"`
	// Page, After and Past are a sync's, as in broadcast.Question. Upto is the last stream of a state
	// that leaves the rest to another.
	Page  int    `json:"page,omitzero"`
	After string `json:"after,omitzero"`
	Past  bool   `json:"past,omitzero"`
	Upto  string `json:"upto,omitzero"`
	// Removed says, at an end, that the feed has left the owner's config.
	Removed bool `json:"removed,omitzero"`
	// Successor, in a journal, is the id of the standby that is asked to get in step.
	Successor string `json:"successor,omitzero"`
	// Subscribed and InStep are that standby's answer. Subscribed is on its own clock, and a pass repeats it
	// if the two connections overlap.
	Subscribed int64 `json:"subscribed,omitzero"`
	InStep     bool  `json:"in_step,omitzero"`
	// Revision, in a pass, is the lease's last.
	Revision uint64 `json:"revision,omitzero"`
	// Follows, in a term's first journal, is the term whose streams it continues, from the journal At.
	Follows string `json:"follows,omitzero"`
	At      uint64 `json:"at,omitzero"`
	outlook
}

func (n *Node) subject(parts ...string) string {
	return n.settings.Name + "." + strings.Join(parts, ".")
}

func (n *Node) journalSubject(feed string) string     { return n.subject("feed", feed) }
func (n *Node) stateSubject(node, feed string) string { return n.subject("node", node, feed) }
func (n *Node) syncSubject(feed, node string) string  { return n.subject("sync", feed, node) }

func lastToken(subject string) string { return subject[strings.LastIndexByte(subject, '.')+1:] }

func (e envelope) seal(dst, part []byte) []byte {
	e.Version = version
	head, _ := json.Marshal(e) // it holds nothing that cannot be encoded
	return append(append(append(dst, head...), '\n'), part...)
}

// send publishes a body in as many parts as it takes.
func (n *Node) send(subject string, e envelope, body []byte) error {
	conn := n.link.Load()
	if conn == nil {
		return nats.ErrDisconnected
	}
	size := min(int(conn.MaxPayload())-envelopeRoom-jsonGrowth*len(e.After+e.Upto), maxPart)
	if size <= 0 {
		return errors.New("not connected, or max_payload is under 1 KB")
	}
	message := make([]byte, 0, envelopeRoom+min(size, len(body)))
	for e.More = true; e.More; e.Part++ {
		part := body[:min(size, len(body))]
		body, e.More = body[len(part):], len(body) > size
		message = e.seal(message[:0], part)
		if err := conn.Publish(subject, message); err != nil {
			return err
		}
		n.sent.Add(uint64(len(message)))
	}
	return nil
}

func (n *Node) open(message *nats.Msg) (e envelope, part []byte, err error) {
	n.received.Add(uint64(len(message.Data)))
	head, part, _ := bytes.Cut(message.Data, []byte("\n"))
	if err = json.Unmarshal(head, &e); e.Version > version {
		err = fmt.Errorf("another node speaks version %d of the cluster format, and this one %d; upgrade it", e.Version, version)
	} else if err != nil || e.Version != version {
		err = fmt.Errorf("a message on %s is not tickd's; give the cluster a name of its own", message.Subject)
	}
	return e, part, err
}

// An assembly is a body that is arriving in parts.
type assembly struct {
	number uint64
	parts  int
	body   []byte
}

var errPartMissing = errors.New("a part of a message is missing")

// add returns the body once it is whole.
func (a *assembly) add(e *envelope, part []byte) (body []byte, whole bool, err error) {
	switch {
	case e.Part == 0:
		*a = assembly{number: e.Number, body: part}
	case e.Part != a.parts || e.Number != a.number || len(a.body) > maxBody:
		*a = assembly{}
		return nil, false, errPartMissing
	default:
		a.body = append(a.body, part...)
	}
	if a.parts++; e.More {
		return nil, false, nil
	}
	body, *a = a.body, assembly{}
	return body, true, nil
}
