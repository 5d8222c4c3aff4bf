package cluster

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	renewEvery = 500 * time.Millisecond
	// tryEvery is how often a standby looks at the lease, and how soon a failed renewal is repeated.
	tryEvery       = 200 * time.Millisecond
	requestTimeout = time.Second
)

// notClustered is how a JetStream of one server refuses more than one replica.
const notClustered jetstream.ErrorCode = 10074

var errLeaseLost = errors.New("this node could not renew its lease")

// leases are the keys of one bucket, a key per feed.
type leases struct {
	node   *Node
	bucket atomic.Pointer[jetstream.KeyValue]
}

// with makes one request of the bucket, which it finds or creates first if need be.
func (l *leases) with(ctx context.Context, request func(context.Context, jetstream.KeyValue) error) error {
	conn := l.node.link.Load()
	if conn == nil || !l.node.isConnected() {
		return nats.ErrDisconnected
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	bucket := l.bucket.Load()
	if bucket == nil {
		found, err := l.find(ctx, conn.Conn)
		if err != nil {
			return err
		}
		bucket = &found
		l.bucket.Store(bucket)
	}
	err := request(ctx, *bucket)
	if err != nil && !isTaken(err) {
		l.bucket.Store(nil) // NATS may have come back without it
	}
	return err
}

func isTaken(err error) bool {
	api, ok := errors.AsType[*jetstream.APIError](err)
	return errors.Is(err, jetstream.ErrKeyExists) || ok && api.ErrorCode == jetstream.JSErrCodeStreamWrongLastSequenceConstant
}

func (l *leases) find(ctx context.Context, conn *nats.Conn) (jetstream.KeyValue, error) {
	settings := &l.node.settings
	js, err := jetstream.New(conn)
	if err != nil {
		return nil, err
	}
	name := settings.Name + "-leases"
	bucket, err := js.KeyValue(ctx, name)
	switch {
	case err == nil:
		return bucket, checkTTL(ctx, bucket)
	case errors.Is(err, nats.ErrNoResponders), errors.Is(err, jetstream.ErrJetStreamNotEnabled):
		return nil, fmt.Errorf("%w; is JetStream on (nats-server -js)?", err)
	case !errors.Is(err, jetstream.ErrBucketNotFound):
		return nil, err
	}
	// On disk, so that a quick restart of NATS does not free a lease that is in use.
	wanted := jetstream.KeyValueConfig{Bucket: name, TTL: leaseTTL, Replicas: settings.Replicas, Storage: jetstream.FileStorage}
	if settings.Replicas == 0 && conn.ConnectedClusterName() != "" {
		// A lone leaf node gives its own name as a cluster's, and so may any server whose config names one.
		// Only JetStream's refusal tells them from a leaf that extends a real cluster's JetStream.
		replicated := wanted
		replicated.Replicas = 3
		bucket, err := js.CreateKeyValue(ctx, replicated)
		if api, ok := errors.AsType[*jetstream.APIError](err); !ok || api.ErrorCode != notClustered {
			return bucket, err
		}
	}
	return js.CreateKeyValue(ctx, wanted)
}

// checkTTL refuses a bucket in which a lease would expire while it is held, or outlast a dead owner.
func checkTTL(ctx context.Context, bucket jetstream.KeyValue) error {
	status, err := bucket.Status(ctx)
	if err == nil && status.TTL() != leaseTTL {
		return fmt.Errorf("the bucket %s needs a TTL of %v, and has %v; change or delete it", bucket.Bucket(), leaseTTL, status.TTL())
	}
	return err
}

// A lease is the right to run one feed.
type lease struct {
	*leases
	*tenure
	feed, term string
	// rank is the revision that it began with, and revision the newest.
	rank, revision uint64
}

func newTerm() string { return rand.Text()[:12] }

// take writes a lease over that revision, or where there is none if that is 0. It returns nil, and no
// error, if another write came first.
func (l *leases) take(ctx context.Context, feed, term string, revision uint64) (*lease, error) {
	held := &lease{leases: l, tenure: newTenure(), feed: feed, term: term}
	err := l.with(ctx, func(ctx context.Context, bucket jetstream.KeyValue) (err error) {
		if revision == 0 {
			held.rank, err = bucket.Create(ctx, feed, held.value(nil))
		} else {
			held.rank, err = bucket.Update(ctx, feed, held.value(nil), revision)
		}
		return err
	})
	if isTaken(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	held.revision = held.rank
	return held, nil
}

// A sighting is a revision of another node's lease that names this node, and when that was first seen.
type sighting struct {
	revision uint64
	since    time.Time
}

// look brings a sighting up to date.
func (l *leases) look(ctx context.Context, feed string, seen *sighting) error {
	return l.with(ctx, func(ctx context.Context, bucket jetstream.KeyValue) error {
		entry, err := bucket.Get(ctx, feed)
		switch {
		case errors.Is(err, jetstream.ErrKeyNotFound), err == nil && !slices.Contains(strings.Fields(string(entry.Value())), l.node.id):
			*seen = sighting{}
			return nil
		case err == nil && entry.Revision() != seen.revision:
			*seen = sighting{entry.Revision(), time.Now()}
		}
		return err
	})
}

// value is the holder's name, its term, and the ids of the standbys that may take the lease early.
func (l *lease) value(heirs []string) []byte {
	return []byte(strings.Join(append([]string{l.node.settings.Node, l.term}, heirs...), " "))
}

// watch returns when the lease is lost, or ctx ends. It is apart from keep, since a write to NATS can
// block for longer than it was given.
func (l *lease) watch(ctx context.Context) {
	for l.left() > 0 && pause(ctx, min(l.left(), tryEvery)) {
	}
}

// keep renews the lease until it is lost, or ctx ends.
func (l *lease) keep(ctx context.Context) {
	for wait := renewEvery; pause(ctx, wait) && l.left() > 0; {
		switch err := l.with(context.WithoutCancel(ctx), l.renew); {
		case errors.Is(err, errLeaseLost):
			l.end()
		case err != nil:
			wait = tryEvery
			l.node.noteError("cannot renew a lease", err)
		default:
			wait = renewEvery
		}
	}
}

// pause reports whether the time has passed before ctx ended.
func pause(ctx context.Context, span time.Duration) bool {
	select {
	case <-time.After(span):
		return true
	case <-ctx.Done():
		return false
	}
}

func (l *lease) renew(ctx context.Context, bucket jetstream.KeyValue) error {
	heirs, stored := l.renewal()
	revision, err := bucket.Update(ctx, l.feed, l.value(heirs), l.revision)
	if isTaken(err) && l.isOnPromises() {
		revision, err = bucket.Create(ctx, l.feed, l.value(heirs))
	}
	if err == nil {
		l.revision = revision
		stored()
	}
	if !isTaken(err) {
		return err
	}
	// A renewal that timed out may have been stored all the same.
	entry, readErr := bucket.Get(ctx, l.feed)
	switch {
	case errors.Is(readErr, jetstream.ErrKeyNotFound) && !l.isOnPromises(), readErr == nil && !bytes.HasPrefix(entry.Value(), l.value(nil)):
		return errLeaseLost
	case readErr == nil:
		l.revision = entry.Revision()
	}
	return err
}

// isTakenWithin waits for another node to write the lease.
func (l *lease) isTakenWithin(limit time.Duration) (taken bool) {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	for !taken && pause(ctx, stepEvery) {
		_ = l.with(ctx, func(ctx context.Context, bucket jetstream.KeyValue) error { // it is asked again
			entry, err := bucket.Get(ctx, l.feed)
			taken = err == nil && entry.Revision() > l.revision
			return err
		})
	}
	return taken
}

// release frees the lease at once, if it is still ours. Otherwise it expires.
func (l *lease) release() {
	_ = l.with(context.Background(), func(ctx context.Context, bucket jetstream.KeyValue) error {
		return bucket.Delete(ctx, l.feed, jetstream.LastRevision(l.revision))
	})
}
