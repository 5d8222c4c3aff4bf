package logging

import (
	"io"

	"github.com/tickd/tickd/internal/terminal"
)

// A footer is a progress bar under a terminal's log. Only the log's goroutine draws it.
type footer struct {
	screen  io.Writer
	updates chan progress
	// bar is nil while there is nothing to show.
	bar *terminal.Progress
}

type progress struct{ read, size int64 }

// Progress returns nil unless the log is on a terminal. The function never waits, and a size of 0 takes the
// bar away.
func (l *Log) Progress() func(read, size int64) {
	if l.footer.screen == nil {
		return nil
	}
	return func(read, size int64) {
		select {
		case l.footer.updates <- progress{read, size}:
		default: // the next will do
		}
	}
}

func (f *footer) draw(p progress) {
	if p.size == 0 {
		f.clear()
		f.bar = nil
		return
	}
	if f.bar == nil {
		f.bar = terminal.NewProgress(f.screen)
	}
	f.bar.Set(p.read, p.size)
}

func (f *footer) clear() {
	if f.bar != nil {
		f.bar.Clear()
	}
}
