package validate

import (
	"errors"
	"fmt"
	"hash/crc32"
	"time"

	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/venue"
)

// strayRun is how many stray frames in a row are taken for data in another form.
const strayRun = 3

// unreadableCounts counts the frames that could not be read, and those of them that looked like data.
type unreadableCounts struct{ all, mangled uint32 }

// An unreadableRun is a connection's unreadable frames since its last market data. Its JSON is part of
// the checkpoint.
type unreadableRun struct {
	Since int64 `json:"since"`
	// Mangled is when the last came that looked like data.
	Mangled int64 `json:"mangled,omitzero"`
	// Strays leaves out those that repeat the last after a while, which is how a heartbeat looks. Last is
	// a checksum, since the text may quote a key.
	Strays int    `json:"strays,omitzero"`
	Last   uint32 `json:"last,omitzero"`
	LastAt int64  `json:"last_at,omitzero"`
}

// isGarbled reports whether the connection's data is still coming in a form that cannot be read.
func (c *connection) isGarbled(now int64) bool { return c.run != nil && now-c.run.Mangled < patience }

func (v *Validator) takeUnreadable(conn *connection, err error) {
	v.reject(Unreadable, nil, err.Error())
	if conn.run == nil {
		conn.run = &unreadableRun{Since: v.now()}
	}
	conn.unreadable.all++
	if !errors.Is(err, venue.ErrStray) || conn.run.takeStray(v.frame) {
		conn.unreadable.mangled++
		conn.run.Mangled = v.now()
	}
	// The feed cannot tell such frames from market data.
	if after := v.description.RedialAfter; after > 0 && v.now()-conn.run.Since >= int64(after) {
		v.demands.Raise(frame.Demand{Conn: conn.id, Redial: fmt.Sprintf("no market data that could be read for %v", after)})
	}
}

// takeStray reports whether there have been too many to be remarks.
func (r *unreadableRun) takeStray(f *frame.Frame) bool {
	remark := crc32.ChecksumIEEE(f.Data)
	isHeartbeat := r.Strays > 0 && remark == r.Last && f.Time-r.LastAt >= int64(time.Second)
	if r.Last, r.LastAt = remark, f.Time; isHeartbeat {
		return false
	}
	r.Strays++
	return r.Strays >= strayRun
}
