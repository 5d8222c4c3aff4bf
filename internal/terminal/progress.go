package terminal

import (
	"io"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
)

// A Progress is a bar that shows how much of some files has been read.
// It is safe for concurrent use.
type Progress struct {
	mu  sync.Mutex
	bar *progressbar.ProgressBar
}

// NewProgress returns a bar for the terminal w, which shows nothing until Set.
func NewProgress(w io.Writer) *Progress {
	return &Progress{bar: progressbar.NewOptions64(1,
		progressbar.OptionSetWriter(w), progressbar.OptionShowBytes(true), progressbar.OptionShowCount(),
		progressbar.OptionShowTotalBytes(true), progressbar.OptionSetWidth(20),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish(),
	)}
}

// Set redraws the bar, at most ten times a second.
func (p *Progress) Set(read, total int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if total > 0 && total != p.bar.GetMax64() {
		p.bar.ChangeMax64(total)
	}
	_ = p.bar.Set64(min(read, total)) // a bar that cannot be drawn is no reason to stop
}

// Clear frees the bar's line for other text, until the next Set.
func (p *Progress) Clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	_ = p.bar.Clear()
}
