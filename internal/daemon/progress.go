package daemon

import (
	"context"
	"time"
)

const progressEvery = 200 * time.Millisecond

// showProgress tells of the replays that are playing, all added up, until ctx ends.
func (d *daemon) showProgress(ctx context.Context) error {
	for {
		select {
		case <-time.After(progressEvery):
			d.Progress(d.feeds.progress())
		case <-ctx.Done():
			return nil
		}
	}
}

func (f *feeds) progress() (read, size int64) {
	for _, running := range *f.running.Load() {
		if running.settings.Replay == "" {
			continue
		}
		if status := running.source.Status(); status.Connected && status.Replay != nil {
			read, size = read+status.Replay.Read, size+status.Replay.Size
		}
	}
	return read, size
}
