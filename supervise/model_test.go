package supervise

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"time"
)

// A model is OTP's rules in sequential form. It predicts what the children note.
type model struct {
	options  Options
	children []*modelChild
	restarts []time.Time
	gaveUp   bool
	log      []string
}

type modelChild struct {
	name      string
	restart   Restart
	running   bool
	starts    int
	badStarts int // how many of its next starts fail
}

func (m *model) start(c *modelChild) bool {
	c.starts++
	if c.badStarts > 0 {
		c.badStarts--
		m.log = append(m.log, c.name+" cannot start")
		return false
	}
	c.running = true
	m.log = append(m.log, c.name+" up")
	return true
}

func (m *model) stop(c *modelChild, reason error) {
	if c.running {
		m.log = append(m.log, fmt.Sprintf("%s: %v", c.name, reason))
		m.down(c)
	}
}

func (m *model) down(c *modelChild) {
	c.running = false
	if c.restart == Temporary {
		m.forget(c)
	}
}

func (m *model) forget(c *modelChild) {
	m.children = slices.DeleteFunc(slices.Clone(m.children), func(other *modelChild) bool { return other == c })
}

func (m *model) stopAll(children []*modelChild, reason error) {
	for _, c := range slices.Backward(children) {
		m.stop(c, reason)
	}
}

func (m *model) exited(c *modelChild, abnormally bool) {
	m.down(c)
	if c.restart == Permanent || c.restart == Transient && abnormally {
		m.restart(c)
	}
}

func (m *model) restart(c *modelChild) {
	m.restarts = append(m.restarts, time.Now())
	m.restarts = slices.DeleteFunc(m.restarts, func(at time.Time) bool { return time.Since(at) > m.options.Window })
	if len(m.restarts) > m.options.MaxRestarts {
		m.gaveUp = true
		m.stopAll(m.children, ErrSiblingFailed)
		return
	}
	group := map[Strategy][]*modelChild{
		OneForOne:  {c},
		OneForAll:  m.children,
		RestForOne: m.children[slices.Index(m.children, c):],
	}[m.options.Strategy]
	m.stopAll(group, ErrSiblingFailed)
	for _, member := range group {
		if member.restart != Temporary && !m.start(member) {
			m.restart(member)
			return
		}
	}
}

// A puppet is a real child that exits, or fails to start, when told to.
type puppet struct {
	rig       *rig
	name      string
	exit      chan Func
	badStarts atomic.Int32
}

func (p *puppet) Serve(ctx context.Context) error {
	if p.badStarts.Load() > 0 {
		p.badStarts.Add(-1)
		p.rig.note("%s cannot start", p.name)
		return errBoom
	}
	p.rig.note("%s up", p.name)
	Ready(ctx)
	select {
	case exit := <-p.exit:
		return exit(ctx)
	case <-ctx.Done():
		p.rig.note("%s: %v", p.name, context.Cause(ctx))
		return nil
	}
}

// A trial does the same random things to a supervisor and to the model.
type trial struct {
	*rig
	random  *rand.Rand
	model   model
	real    *Supervisor
	puppets map[string]*puppet
}

func (tr *trial) add() {
	c := &modelChild{name: fmt.Sprint("c", len(tr.puppets)), restart: Restart(tr.random.IntN(3))}
	p := &puppet{rig: tr.rig, name: c.name, exit: make(chan Func)}
	tr.puppets[c.name] = p
	tr.wantErr(tr.real.Add(Child{Name: c.name, Service: p, Restart: c.restart, AwaitReady: true}), nil)
	tr.model.children = append(tr.model.children, c)
	tr.model.start(c)
}

// step returns a description of what it did.
func (tr *trial) step() string {
	m := &tr.model
	if len(m.children) < 2 || tr.random.IntN(8) == 0 {
		tr.add()
		return "add"
	}
	c := m.children[tr.random.IntN(len(m.children))]
	actions := []string{"return", "fail", "panic", "panic in Go", "crash", "terminate", "restart", "remove", "spoil", "wait"}
	action := actions[tr.random.IntN(len(actions))]
	var refusal error
	if !c.running {
		refusal = ErrNotRunning
	}
	switch action {
	case "wait":
		time.Sleep(time.Duration(tr.random.IntN(6)) * time.Second)
	case "spoil":
		c.badStarts++
		tr.puppets[c.name].badStarts.Add(1)
	case "remove":
		tr.wantErr(tr.real.Remove(c.name), nil)
		m.stop(c, ErrTerminated)
		m.forget(c)
	case "terminate":
		tr.wantErr(tr.real.Terminate(c.name), refusal)
		m.stop(c, ErrTerminated)
	case "restart":
		var want error
		if c.running {
			want = ErrRunning
		} else if !m.start(c) {
			want = errBoom
		}
		tr.wantErr(tr.real.Restart(c.name), want)
	case "crash":
		tr.wantErr(tr.real.Crash(c.name), refusal)
		if c.running {
			m.stop(c, ErrCrashed)
			m.exited(c, true)
		}
	default:
		if c.running {
			tr.puppets[c.name].exit <- map[string]Func{
				"return": func(context.Context) error { return nil },
				"fail":   failAtOnce, "panic": explode, "panic in Go": inGoroutine(explode),
			}[action]
			m.exited(c, action != "return")
		}
	}
	return action + " " + c.name
}

func (tr *trial) compare(history []string) {
	tr.wantLog(tr.model.log...)
	tr.model.log = nil
	var got, want []string
	for _, c := range tr.real.Children() {
		got = append(got, fmt.Sprint(c.Name, " ", c.State, " ", c.Starts))
	}
	for _, c := range tr.model.children {
		state := map[bool]State{true: StateRunning, false: StateStopped}[c.running]
		want = append(want, fmt.Sprint(c.name, " ", state, " ", c.starts))
	}
	if !slices.Equal(got, want) {
		tr.Errorf("children = %q, want %q", got, want)
	}
	if tr.Failed() {
		tr.Fatalf("%+v, after %q", tr.model.options, history)
	}
}

func TestSupervisorAgreesWithAModelOfOTP(t *testing.T) {
	const seeds, steps = 400, 60
	gaveUp := 0
	for seed := range uint64(seeds) {
		onFakeTime(t, func(r *rig) {
			random := rand.New(rand.NewPCG(seed, 0))
			options := Options{
				Strategy:    Strategy(seed % 3),
				MaxRestarts: random.IntN(10),
				Window:      time.Duration(1+random.IntN(5)) * time.Second,
			}
			tr := &trial{rig: r, random: random, model: model{options: options}, real: New(options), puppets: map[string]*puppet{}}
			for range 4 {
				tr.add()
			}
			r.serve(tr.real)
			history := []string{fmt.Sprint("seed ", seed)}
			for tr.compare(history); len(history) <= steps && !tr.model.gaveUp; tr.compare(history) {
				history = append(history, tr.step())
			}

			if !tr.model.gaveUp {
				r.shutDown()
				tr.model.stopAll(tr.model.children, ErrShutdown)
				tr.compare(history)
				return
			}
			gaveUp++
			if err := <-r.served; err == nil || errors.Unwrap(err) == nil {
				r.Errorf("after %q, Serve = %v, want an error that wraps the last exit", history, err)
			}
		})
	}
	if gaveUp < seeds/10 || gaveUp > seeds*9/10 {
		t.Errorf("%d of %d trials gave up, want a fair share of both endings", gaveUp, seeds)
	}
}
