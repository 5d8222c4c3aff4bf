//go:build linux

package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"strings"
	"time"
)

type load struct {
	scenario
	srv      server
	names    []string
	audience []int   // subscribers per symbol
	picked   [][]int // symbols per subscriber
	sentOf   []int   // trades per symbol since the last round of settle

	poller
	sources  []*socket
	sourceOf []*socket // by symbol
	batch    []trade
	received []int // per subscriber

	origin    time.Time
	sentAt    []time.Duration // by trade number, as a ring
	sent      int
	owed, got int
	checking  bool
	disorder  int
	latencies []time.Duration

	others *clients
	turn   func() error // the company's
}

func measure(name string, sc scenario, length time.Duration) (r result, err error) {
	name, binary, _ := strings.Cut(name, "=")
	srv, ok := servers[strings.TrimRight(name, "0123456789")] // tickd2=PATH compares two builds
	if !ok {
		return r, errors.New("unknown server")
	}
	if binary != "" {
		srv.binary = binary
	}
	l := &load{
		scenario: sc, srv: srv, audience: make([]int, sc.symbols), received: make([]int, sc.subscribers),
		sentOf: make([]int, sc.symbols),
		origin: time.Now(), sentAt: make([]time.Duration, 1<<20), latencies: make([]time.Duration, 0, 1<<23),
	}
	l.names = symbolNames(sc.symbols)
	pinToLastCPU()
	if l.poller, err = newPoller(64); err != nil {
		return r, err
	}
	defer l.close()
	if sc.company != nil {
		l.others = &clients{load: l, cleanUp: func() error { return nil }}
		if l.others.own, err = newPoller(4); err != nil {
			return r, err
		}
		defer l.others.own.close()
		defer func() { _ = l.others.cleanUp() }()
	}
	p, err := start(l)
	if err != nil {
		return r, err
	}
	defer p.stop()
	if err = l.connect(p); err == nil {
		err = l.settle()
	}
	if err == nil && sc.company != nil {
		err = l.admitCompany(p.ports.public)
	}
	if err != nil {
		return r, fmt.Errorf("%w\n%s", err, p.lastWords())
	}

	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	l.checking = true
	if err := l.apply(time.Second); err != nil { // warm-up
		return r, err
	}
	l.latencies = l.latencies[:0]
	got, cpu := l.got, p.cpuTime()
	if sc.company != nil {
		l.others.received = 0
	}
	if err := l.apply(length); err != nil {
		return r, err
	}
	r.Deliveries = float64(l.got-got) / length.Seconds()
	r.CPU = 100 * float64(p.cpuTime()-cpu) / float64(length)
	if l.turn = nil; sc.company != nil {
		if l.others.received < sc.company.expected {
			return r, fmt.Errorf("the other clients got %d bytes, and should have got %d or more in a run of the default -time\n%s",
				l.others.received, sc.company.expected, p.lastWords())
		}
		r.Others = float64(l.others.received) / (1 << 20) / length.Seconds()
	}
	if err := l.drain(20 * time.Second); err != nil {
		return r, err
	}
	if len(l.latencies) == 0 {
		return r, errors.New("nothing was delivered")
	}
	slices.Sort(l.latencies)
	r.P50 = l.latencies[len(l.latencies)/2].Seconds() * 1000
	r.P99 = l.latencies[len(l.latencies)*99/100].Seconds() * 1000
	r.Worst = l.latencies[len(l.latencies)-1].Seconds() * 1000
	r.Memory = p.peakMegabytes()
	r.Faults = l.disorder
	for i, picks := range l.picked {
		owed := 0
		for _, symbol := range picks {
			owed += l.sentOf[symbol]
		}
		r.Faults += max(owed-l.received[i], l.received[i]-owed)
	}
	return r, nil
}

func symbolNames(n int) (names []string) {
	for i := range n {
		names = append(names, fmt.Sprintf("S%03d-USDT", i))
	}
	return names
}

func (l *load) admitCompany(public string) error {
	l.others.public = public
	turn, err := l.company.arrive(l.others)
	began := time.Now()
	l.turn = func() error { return turn(time.Since(began)) }
	return err
}

func (l *load) connect(p *process) error {
	if err := l.connectSources(p.ports); err != nil {
		return err
	}
	random := rand.New(rand.NewPCG(1, 2))
	for i := range l.subscribers {
		s, err := dialWebSocket(p.ports.public, l.srv.path, p.trust)
		if err != nil {
			return fmt.Errorf("subscriber %d: %w", i, err)
		}
		var picked []string
		l.picked = append(l.picked, random.Perm(l.symbols)[:l.picks])
		for _, symbol := range l.picked[i] {
			picked = append(picked, l.names[symbol])
			l.audience[symbol]++
		}
		l.tally(s, i)
		l.srv.subscribe(s, picked)
		if err := errors.Join(s.flush(), l.watch(s), l.poll()); err != nil {
			return err
		}
	}
	return nil
}

// settle sends rounds of one trade per symbol until every subscriber gets exactly its share of one.
func (l *load) settle() error {
	for range 30 {
		clear(l.received)
		clear(l.sentOf)
		l.owed, l.got = 0, 0
		l.send(l.symbols, time.Since(l.origin))
		// A round ends in silence, or its late trades would spoil the count of every later one.
		for heard := time.Now(); time.Since(heard) < 100*time.Millisecond || l.got < l.owed && time.Since(heard) < time.Second; {
			before := l.got
			if err := l.poll(); err != nil {
				return err
			}
			if l.got > before {
				heard = time.Now()
			}
		}
		if slices.Min(l.received) == l.picks && slices.Max(l.received) == l.picks && l.sent > l.symbols {
			return nil
		}
	}
	return fmt.Errorf("subscribers got %d to %d trades of a round of %d", slices.Min(l.received), slices.Max(l.received), l.picks)
}

// apply keeps the load on. At a set rate a trade's clock starts when it was due, so that a server
// cannot hide a delay by holding the source up.
func (l *load) apply(length time.Duration) error {
	begin, first := time.Since(l.origin), l.sent
	for now := begin; now < begin+length; now = time.Since(l.origin) {
		if l.rate == 0 {
			inFlight := (l.owed - l.got) * l.symbols / (l.subscribers * l.picks)
			if room := l.window - inFlight; room >= l.window/4 {
				l.send(room, now)
			}
		}
		for l.rate > 0 {
			due := begin + time.Duration(l.sent-first)*time.Second/time.Duration(l.rate)
			if due > now {
				break
			}
			l.send(1, due)
		}
		if l.turn != nil {
			if err := l.turn(); err != nil {
				return err
			}
		}
		if err := l.poll(); err != nil {
			return err
		}
	}
	return nil
}

// drain waits for what is owed, and a little longer for repeats.
func (l *load) drain(limit time.Duration) error {
	begin := time.Now()
	for short := begin; time.Since(short) < 200*time.Millisecond && time.Since(begin) < limit; {
		if l.got < l.owed {
			short = time.Now()
		}
		if err := l.poll(); err != nil {
			return err
		}
	}
	return nil
}

func (l *load) send(n int, at time.Duration) {
	l.batch = l.batch[:0]
	millis := time.Now().UnixMilli()
	for range n {
		symbol := l.sent % l.symbols
		l.batch = append(l.batch, trade{l.names[symbol], l.sent + 1, l.sent/l.symbols + 1, millis})
		l.sent++
		l.sentAt[l.sent%len(l.sentAt)] = at
		l.sentOf[symbol]++
		l.owed += l.audience[symbol]
	}
	l.publish((l.sent - n) % l.symbols)
}

func (l *load) poll() error {
	for _, source := range l.sources {
		if err := source.flush(); err != nil {
			return err
		}
	}
	if l.others != nil {
		if err := l.others.own.read(); err != nil {
			return err
		}
	}
	return l.read()
}
