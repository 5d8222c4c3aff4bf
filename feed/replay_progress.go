package feed

import "sync/atomic"

// ReplayProgress is how much of a replay's files has been read, in bytes as they are on disk.
type ReplayProgress struct {
	Read int64 `json:"read"`
	Size int64 `json:"size"`
}

// A progressMeter is written by a replay and read by anyone.
type progressMeter struct{ read, size atomic.Int64 }

func (m *progressMeter) start(size int64) {
	m.read.Store(0)
	m.size.Store(size)
}

func (m *progressMeter) add(bytes int) { m.read.Add(int64(bytes)) }

// report is nil until the replay has started.
func (m *progressMeter) report() *ReplayProgress {
	if size := m.size.Load(); size > 0 {
		return &ReplayProgress{Read: min(m.read.Load(), size), Size: size}
	}
	return nil
}
