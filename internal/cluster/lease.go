package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// A lease that is not renewed expires after leaseTTL. Its holder stops after leaseHold, counted from
// before it sent the renewal, so the feed is closed before anyone else can have it.
const (
	leaseTTL   = 6 * time.Second
	leaseHold  = 4500 * time.Millisecond
	renewEvery = time.Second
	// tryEvery is how often a standby asks for the lease, and how soon a failed renewal is repeated.
	tryEvery       = 400 * time.Millisecond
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
	feed, term string
	// rank is the revision that it began with, and revision the newest.
	rank, revision uint64
	began          time.Time
	// until is when its holder must stop, as an age.
	until atomic.Int64
}

// acquire returns nil, and no error, if another node has the lease.
func (l *leases) acquire(ctx context.Context, feed string) (*lease, error) {
	held := &lease{leases: l, feed: feed, term: rand.Text()[:12], began: time.Now()}
	err := l.with(ctx, func(ctx context.Context, bucket jetstream.KeyValue) (err error) {
		held.rank, err = bucket.Create(ctx, feed, held.value())
		return err
	})
	if isTaken(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	held.revision = held.rank
	held.until.Store(int64(leaseHold))
	return held, nil
}

func (l *lease) value() []byte { return []byte(l.node.settings.Node + " " + l.term) }

func (l *lease) left() time.Duration { return time.Duration(l.until.Load()) - time.Since(l.began) }

// keep renews the lease until ctx ends, and calls lost if it cannot. The deadline has a timer of its
// own, since a write to NATS can block for longer than it was given.
func (l *lease) keep(ctx context.Context, lost func()) {
	deadline := time.AfterFunc(l.left(), lost)
	defer deadline.Stop()
	for pause := renewEvery; l.left() > 0; {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
		sent := time.Since(l.began)
		err := l.with(context.WithoutCancel(ctx), l.renew)
		switch {
		case errors.Is(err, errLeaseLost), l.left() <= 0:
			l.until.Store(0)
		case err != nil:
			pause = tryEvery
			l.node.noteError("cannot renew a lease", err)
		default:
			pause = renewEvery
			l.until.Store(int64(sent + leaseHold))
			deadline.Reset(l.left())
		}
	}
	lost()
}

func (l *lease) renew(ctx context.Context, bucket jetstream.KeyValue) error {
	revision, err := bucket.Update(ctx, l.feed, l.value(), l.revision)
	if err == nil {
		l.revision = revision
	}
	if !isTaken(err) {
		return err
	}
	// A renewal that timed out may have been stored all the same.
	entry, readErr := bucket.Get(ctx, l.feed)
	switch {
	case errors.Is(readErr, jetstream.ErrKeyNotFound), readErr == nil && string(entry.Value()) != string(l.value()):
		return errLeaseLost
	case readErr == nil:
		l.revision = entry.Revision()
	}
	return err
}

// release frees the lease at once, if it is still ours. Otherwise it expires.
func (l *lease) release() {
	_ = l.with(context.Background(), func(ctx context.Context, bucket jetstream.KeyValue) error {
		return bucket.Delete(ctx, l.feed, jetstream.LastRevision(l.revision))
	})
}
