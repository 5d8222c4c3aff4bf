// Package logging gives the daemon a log that can neither hold it up nor end it.
package logging

import (
	"bytes"
	"fmt"
	"io"
	"os/signal"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/rs/zerolog"

	"github.com/tickd/tickd/internal/terminal"
)

const (
	// queueLines is how far the output may fall behind before lines are dropped.
	queueLines = 4096
	// closeWait is how long Close waits for an output that is stuck.
	closeWait = time.Second
)

// A Log writes lines from a goroutine of its own. It uses a channel rather than zerolog's diode,
// which reports its own trouble with a blocking write to standard error.
type Log struct {
	zerolog.Logger
	lines   chan []byte
	dropped atomic.Uint64
	closing chan struct{}
	close   sync.Once
	closed  chan struct{}
	footer  footer
}

// New returns a log on out: readable if that is a terminal, and otherwise JSON.
func New(out io.Writer) *Log {
	// Go otherwise ends the process when the reader of standard error goes away.
	signal.Ignore(syscall.SIGPIPE)
	if terminal.Is(out) {
		return start(readable(out), out)
	}
	return start(out, nil)
}

// start takes the terminal that out leads to, or nil.
func start(out, screen io.Writer) *Log {
	l := &Log{lines: make(chan []byte, queueLines), closing: make(chan struct{}), closed: make(chan struct{})}
	l.footer = footer{screen: screen, updates: make(chan progress, 1)}
	l.Logger = newLogger(queue{l})
	go l.copyTo(out)
	return l
}

// newLogger stamps lines itself, since zerolog's time format is a global.
func newLogger(out io.Writer) zerolog.Logger {
	return zerolog.New(out).Level(zerolog.InfoLevel).Hook(zerolog.HookFunc(func(e *zerolog.Event, _ zerolog.Level, _ string) {
		e.Str(zerolog.TimestampFieldName, time.Now().UTC().Format("2006-01-02T15:04:05.000000Z"))
	}))
}

// Dropped returns how many lines were lost because the output was slow or broken.
func (l *Log) Dropped() uint64 { return l.dropped.Load() }

// Close writes what is queued, waiting a second at most. It leaves the output open.
func (l *Log) Close() {
	l.close.Do(func() { close(l.closing) })
	select {
	case <-l.closed:
	case <-time.After(closeWait):
	}
}

type queue struct{ log *Log }

func (q queue) Write(line []byte) (int, error) {
	select {
	case q.log.lines <- bytes.Clone(line):
	default:
		q.log.dropped.Add(1)
	}
	return len(line), nil
}

func (l *Log) copyTo(out io.Writer) {
	defer close(l.closed)
	var reported uint64
	for {
		line, ok := l.next()
		if l.footer.clear(); !ok {
			return
		}
		if !write(out, line) {
			l.dropped.Add(1)
		} else if dropped := l.Dropped(); dropped > reported && len(l.lines) == 0 {
			notice := newLogger(queue{l})
			notice.Warn().Uint64("lines", dropped-reported).Msg("log lines were dropped, because the output did not take them")
			reported = dropped
		}
	}
}

// write reports whether out took the line. A panic in the output, or in its formatting, costs only
// that line.
func write(out io.Writer, line []byte) (ok bool) {
	defer func() { _ = recover() }() // the line is counted as dropped
	_, err := out.Write(line)
	return err == nil
}

// next waits for a line, and reports false once the log is closing and has none.
func (l *Log) next() ([]byte, bool) {
	for {
		select {
		case line := <-l.lines:
			return line, true
		case p := <-l.footer.updates:
			l.footer.draw(p)
		case <-l.closing:
			if len(l.lines) == 0 {
				return nil, false
			}
			return <-l.lines, true
		}
	}
}

// readable formats lines for a person. Of all that a line holds, zerolog quotes only plain strings.
func readable(out io.Writer) io.Writer {
	return zerolog.ConsoleWriter{
		Out:        out,
		TimeFormat: "15:04:05.000",
		FormatPrepare: func(fields map[string]any) error {
			if message, ok := fields[zerolog.MessageFieldName].(string); ok {
				fields[zerolog.MessageFieldName] = terminal.Harmless(message)
			}
			return nil
		},
		FormatFieldValue: func(value any) string { return terminal.Harmless(fmt.Sprintf("%s", value)) },
	}
}
