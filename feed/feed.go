// Package feed keeps one upstream alive, and tells the pipeline all that happens to it as frames.
// It is a part of the daemon, built from internal types, and no library.
//
// A feed assigns its topics to shards, each as large as one connection may be. A shard has a link
// for each redundant line. A link keeps a connection up, by the first of its routes (URLs) whose
// breaker allows. A connection has a reader, a writer and a watchdog.
package feed

import (
	"context"
	"net"
	"net/http"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/instrument"
	"github.com/tickd/tickd/internal/transport"
	"github.com/tickd/tickd/internal/transport/budget"
	"github.com/tickd/tickd/internal/wake"
	"github.com/tickd/tickd/market"
	"github.com/tickd/tickd/supervise"
)

// A Feed is the supervised service for one venue's streams. It is safe for concurrent use.
type Feed struct {
	// settings never change; what Update may change is read from description.
	settings Options
	pipe     frame.Pipe
	budgets  *budget.Hosts
	simulate func() (Simulator, error)
	log      zerolog.Logger
	network  transport.Network
	secrets  secrets
	refusals refusals
	// mayDial holds back the first dial until it is closed. It may be nil.
	mayDial <-chan struct{}
	// board has the feed's list and the demand for its symbols. listAgain asks for the list at once.
	board     *instrument.Board
	listAgain wake.Signal
	// maxLag is that of description, for connections to read.
	maxLag atomic.Int64
	// serving is held by Serve, so that a run that is slow to stop never meets its successor.
	serving chan struct{}

	// mu also guards the shards' links and routes. It is never held with a connection's lock.
	mu          sync.Mutex
	description *frame.Description
	shards      []*shard
	generation  int
	run         *run
	// stopped is why the feed is not running, or "".
	stopped string
	health  health

	roster     roster
	listHealth ListStatus
}

// A Simulator is a venue inside the process.
type Simulator interface {
	supervise.Service
	URL() string
}

// New returns a feed that does nothing until it is served. A simulated feed with no URL calls
// simulate at each start.
func New(settings Options, pipe frame.Pipe, budgets *budget.Hosts, simulate func() (Simulator, error), log zerolog.Logger) *Feed {
	f := &Feed{
		settings:  settings,
		pipe:      pipe,
		budgets:   budgets,
		simulate:  simulate,
		log:       log,
		network:   transport.Network{Dial: new(net.Dialer).DialContext, Proxy: http.ProxyFromEnvironment},
		secrets:   secretsOf(settings),
		serving:   make(chan struct{}, 1),
		board:     new(instrument.Board),
		listAgain: wake.NewSignal(),
		roster:    roster{settings: settings},
		stopped:   "the feed has not started",
		health:    health{since: time.Now()},
	}
	if settings.Proxy != nil {
		f.network.Proxy = http.ProxyURL(settings.Proxy)
	}
	f.adopt(settings.Describe())
	f.assign()
	return f
}

// Consult has the feed share its list, and learn of demand, on that board. It must be called before Serve.
func (f *Feed) Consult(board *instrument.Board) *Feed {
	f.board = board
	return f
}

// DialAfter makes the feed dial only once open is closed, so that its traffic cannot slow the start
// of other feeds. It must be called before Serve.
func (f *Feed) DialAfter(open <-chan struct{}) *Feed {
	f.mayDial = open
	return f
}

func (f *Feed) awaitDialling(ctx context.Context) {
	if f.mayDial != nil {
		select {
		case <-f.mayDial:
		case <-ctx.Done():
		}
	}
}

// Update applies settings with no redial, if they differ in no more than Symbols, Channels,
// Candles, History, QuietAfter, MaxLag, Backfill and the use of the list. Otherwise it changes nothing and returns false.
func (f *Feed) Update(settings Options) bool {
	if settings.Venue != f.settings.Venue || !reflect.DeepEqual(fixedPart(settings), fixedPart(f.settings)) {
		return false
	}

	f.mu.Lock()
	defer f.mu.Unlock()
	before := f.roster.settings
	f.roster.settings = settings
	f.roster.consult(f.board)
	f.adopt(f.roster.describe(f.description))
	f.announce()
	if !reflect.DeepEqual(before.Listing, settings.Listing) || !slices.Equal(before.Symbols, settings.Symbols) && f.roster.lacksWritten() {
		f.listAgain.Send()
	}
	return true
}

// adopt puts a description in force. The feed's lock is held.
func (f *Feed) adopt(d *frame.Description) {
	d.Secrets, f.description = f.secrets.replacer, d
	f.maxLag.Store(int64(d.MaxLag))
}

// announce tells the pipeline of the description, and only then the connections. The feed's lock is held.
func (f *Feed) announce() {
	f.report(frame.Described, 0, frame.Detail{Description: f.description})
	if f.stopped != "" {
		f.report(frame.Stopped, 0, frame.Detail{Reason: f.stopped})
	}
	f.assign()
	if f.run != nil {
		f.run.syncLinks()
	}
}

func fixedPart(settings Options) Options {
	// Between a wildcard and a list, trades could fall between the two subscriptions unseen.
	if !slices.Contains(settings.Symbols, market.Any) {
		settings.Symbols = nil
	}
	if !settings.Limits.FixedChannels {
		settings.Channels = nil
	}
	settings.Venue, settings.Candles, settings.Listing = nil, nil, Listing{URL: settings.Listing.URL}
	settings.History, settings.QuietAfter, settings.MaxLag, settings.Backfill = 0, 0, 0, 0
	return settings
}

// report queues a status frame and never waits, so locks may be held.
func (f *Feed) report(kind frame.Kind, conn uint32, detail frame.Detail) {
	fr := frame.Frame{Kind: kind, Conn: conn, Time: time.Now().UnixNano(), Detail: &detail}
	f.pipe.Report(fr)
}

// locked calls do under the feed's lock, which a panic must not keep: the feed outlives it.
func (f *Feed) locked(do func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	do()
}
