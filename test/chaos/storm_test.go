package chaos

import (
	"math/rand/v2"
	"net/http"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/testkit/daemontest"
)

const (
	faultEvery = 40 * time.Millisecond
	stormSpan  = 3 * time.Second
	maxLag     = time.Second
	// A late page can outlast the short wait.
	shortWait, noBackfill = "backfill = '600ms'\n", "backfill = '0s'\n"
	// These keep crashes within the supervisors' budgets: 3 in 5 s, and 10 in a minute.
	stageCrashEvery, feedCrashEvery = 2 * time.Second, 7 * time.Second
)

var (
	stages = []string{"pipeline/parser", "pipeline/validator", "pipeline/broadcaster"}
	modes  = []Mode{All, All, All, Latest, Latest}
	feeds  = []Feed{
		{Name: "binance", Dialect: Binance, Candles: true, Source: true, MaxLag: maxLag, Settings: Brisk + shortWait, Fallback: true},
		{Name: "binance-lines", Dialect: Binance, Candles: true, MaxLag: maxLag, Settings: Brisk + shortWait + "lines = 2"},
		{Name: "binance-aging", Dialect: Binance, Source: true, MaxLag: maxLag, Settings: Brisk + noBackfill + `max_age = "1500ms"`},
		{Name: "binance-listed", Dialect: Binance, MaxLag: maxLag, Settings: Brisk + `list_every = "150ms"`, Listed: true},
		{Name: "kraken", Dialect: Kraken, Candles: true, Source: true, MaxLag: maxLag, Settings: Brisk + shortWait},
		{Name: "kraken-lines", Dialect: Kraken, MaxLag: maxLag, Settings: Brisk + "lines = 2"},
		{Name: "bybit", Dialect: Bybit, Candles: true, Source: true, MaxLag: maxLag, Settings: Brisk + shortWait},
		{Name: "bybit-lines", Dialect: Bybit, Candles: true, MaxLag: maxLag, Settings: Brisk + shortWait + "lines = 2"},
		{Name: "bybit-plain", Dialect: Bybit, Candles: true, MaxLag: maxLag, Settings: Brisk + noBackfill + "lines = 2"},
		{Name: "binance-futures", Dialect: BinanceFutures, MaxLag: maxLag, Settings: Brisk + shortWait, Also: []channel{marks, liquidations}},
		{Name: "deribit-lines", Dialect: Deribit, MaxLag: maxLag, Settings: Brisk + "lines = 2", Also: []channel{marks}},
		{Name: "hyperliquid", Dialect: Hyperliquid, Candles: true, MaxLag: maxLag, Settings: Brisk, Also: []channel{marks}},
	}
)

// A storm is one daemon in a world. It adds the faults that need the daemon's admin routes or file.
type storm struct {
	*World
	daemon *daemontest.Daemon
	t      *testing.T
	luck   *rand.Rand

	// maxBacklog starts so small that a client which stops reading is soon closed.
	maxBacklog       string
	removed, widened map[*Venue]bool
	// neighbours are the tables of feeds that no client reads.
	neighbours string
	// pace is the time between other faults during a delay, or 0 for none.
	pace time.Duration
	// spoilt is how many frames are spoilt beside each other fault of a round.
	spoilt int
	// hungCrash is when a stage that had hung was last replaced.
	hungCrash time.Time
	// stopped is the child that is down until restartAt, if any.
	stopped                            string
	restartAt, stageCrash, feedCrashed time.Time
}

// A starter runs tickd with a config.
type starter func(testing.TB, string) *daemontest.Daemon

func process(program string, variables ...string) starter {
	return func(t testing.TB, config string) *daemontest.Daemon {
		return daemontest.Exec(t, program, config, variables...)
	}
}

func newStorm(t *testing.T, start starter, feeds ...Feed) *storm {
	return newSeededStorm(t, seed(), start, feeds...)
}

func newSeededStorm(t *testing.T, seed uint64, start starter, feeds ...Feed) *storm {
	s := stormWithNoDaemon(t, seed, feeds...)
	s.daemon = start(t, s.config())
	return s
}

func stormWithNoDaemon(t *testing.T, seed uint64, feeds ...Feed) *storm {
	return &storm{
		World: New(t, seed, feeds...), t: t, luck: rand.New(rand.NewPCG(seed, 1)),
		maxBacklog: "32KiB", removed: map[*Venue]bool{}, widened: map[*Venue]bool{},
	}
}

func (s *storm) addClients(modes ...Mode) error {
	for _, mode := range modes {
		s.AddClient(mode, s.daemon.Public)
	}
	return s.Recover()
}

func (s *storm) config() string {
	text := "[server]\nwatch_config = false\nmax_backlog = '" + s.maxBacklog + "'\n"
	for _, v := range s.venues {
		switch {
		case s.removed[v] && v.Source:
			text += v.Config() + "enabled = false\n"
		case s.removed[v]:
		case s.widened[v]:
			text += v.config(append([]string{spare}, standing...))
		default:
			text += v.Config()
		}
	}
	return text + s.Consolidate() + s.neighbours
}

// rage runs whole rounds until the span has passed, and returns the first breach.
func (s *storm) rage(span time.Duration) error {
	for end := time.Now().Add(span); time.Now().Before(end); {
		if err := s.round(); err != nil {
			return err
		}
	}
	return nil
}

func (s *storm) round() error {
	for range stormSpan / faultEvery {
		if err := s.Wait(faultEvery); err != nil {
			return err
		}
		if time.Now().After(s.restartAt) {
			s.restart()
		}
		if roll := s.luck.IntN(1000); roll < 100 {
			s.disturbDaemon(roll, pick(s.luck, s.venues), pick(s.luck, stages))
		} else {
			s.Disturb()
		}
		for range s.spoilt {
			s.SpoilFrame()
		}
	}
	s.setStill(true)
	time.Sleep(time.Until(s.restartAt))
	s.restart()
	if err := s.StandStill(); err != nil {
		return err
	}
	clear(s.removed)
	clear(s.widened)
	s.reload(s.config(), http.StatusOK)
	return s.Recover()
}

func (s *storm) disturbDaemon(roll int, v *Venue, stage string) {
	switch {
	case roll < 25:
		if s.stopped == "" && time.Since(s.stageCrash) > stageCrashEvery && s.control("crash", stage, "stage crashed") {
			s.stageCrash = time.Now()
		}
	case roll < 35:
		if time.Since(s.feedCrashed) > feedCrashEvery && s.control("crash", "feeds/"+v.Name, "feed crashed") {
			s.feedCrashed = time.Now()
		}
	case roll < 40:
		s.stop(stage, "stage stopped for over a second", 1200*time.Millisecond)
	case roll < 45:
		s.stop("feeds/"+v.Name, "feed stopped", 300*time.Millisecond)
	case roll < 55:
		s.reload(s.config()+"[[feed]\n", http.StatusBadRequest)
		s.Count("reload of an invalid file")
	case roll < 65:
		s.removed[v] = !s.removed[v]
		s.change(v, "reload that adds or removes a feed")
	case !s.removed[v]:
		if s.widened[v] = !s.widened[v]; s.widened[v] {
			v.locked(func() { v.delisted = v.Dialect.greets && roll%2 == 0 })
		}
		s.change(v, "reload that adds or removes a symbol")
	}
}

func (s *storm) change(v *Venue, fault string) {
	s.reload(s.config(), http.StatusOK)
	v.locked(func() { v.applied(fault, v.Name) })
}

func (s *storm) reload(text string, want int) {
	s.daemon.Save(text)
	var answer any
	if got := s.daemon.Call("POST /v1/reload", &answer); got != want {
		s.t.Fatalf("seed %d: a reload gave %d (%v), want %d", s.seed, got, answer, want)
	}
}

// control reports whether the action was taken: a feed may be out of the config, or stopped.
func (s *storm) control(action, path, fault string) bool {
	if s.daemon.Call("POST /v1/tree/"+action+"?path="+path, nil) != http.StatusOK {
		return false
	}
	s.Count(fault)
	for _, v := range s.venues {
		v.locked(func() { v.notes.add(stamped(fault+":", path)) })
	}
	return true
}

func (s *storm) stop(path, fault string, span time.Duration) {
	if s.stopped == "" && s.control("stop", path, fault) {
		s.stopped, s.restartAt = path, time.Now().Add(span)
	}
}

// restart may find that a reload has removed or replaced the child. Recover shows if it stays down.
func (s *storm) restart() {
	if s.stopped != "" {
		s.daemon.Call("POST /v1/tree/start?path="+s.stopped, nil)
		s.stopped = ""
	}
}
