package validate

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/venue"
)

// strayRun is how many stray frames in a row are taken for data in another form.
const strayRun = 3

// unreadableCounts counts the frames that could not be read, and those of them that looked like data.
type unreadableCounts struct{ all, mangled uint32 }

// An unreadableRun is a connection's unreadable frames since its last market data.
type unreadableRun struct {
	since int64
	// strays leaves out those that repeat the last after a while, which is how a heartbeat looks.
	strays int
	last   []byte
	lastAt int64
}

func (v *Validator) takeUnreadable(conn *connection, err error) {
	v.reject(Unreadable, nil, err.Error())
	if conn.run == nil {
		conn.run = &unreadableRun{since: v.now()}
	}
	conn.unreadable.all++
	if !errors.Is(err, venue.ErrStray) || conn.run.takeStray(v.frame) {
		conn.unreadable.mangled++
	}
	// The feed cannot tell such frames from market data.
	if after := v.description.RedialAfter; after > 0 && v.now()-conn.run.since >= int64(after) {
		v.demands.Raise(frame.Demand{Conn: conn.id, Redial: fmt.Sprintf("no market data that could be read for %v", after)})
	}
}

// takeStray reports whether there have been too many to be remarks.
func (r *unreadableRun) takeStray(f *frame.Frame) bool {
	remark := f.Data[:min(len(f.Data), 100)]
	isHeartbeat := r.strays > 0 && bytes.Equal(remark, r.last) && f.Time-r.lastAt >= int64(time.Second)
	if r.last, r.lastAt = append(r.last[:0], remark...), f.Time; isHeartbeat {
		return false
	}
	r.strays++
	return r.strays >= strayRun
}
