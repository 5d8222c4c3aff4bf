package pipeline

import (
	"sync"
	"time"
)

// maxDowntime is how long a stage may be down before subscribers are told.
const maxDowntime = time.Second

// downtime tells the hub directly when the pipeline is not running, since no status can then get
// through the queues.
type downtime struct {
	hub Hub

	mu      sync.Mutex
	running int
	// alarm is set from when a stage stops until all run again.
	alarm     *time.Timer
	suspended bool
}

func (d *downtime) started(stages int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.running++; d.running < stages || d.alarm == nil {
		return
	}
	d.alarm.Stop()
	d.alarm = nil
	if d.suspended {
		d.suspended = false
		d.hub.Resume(time.Now())
	}
}

func (d *downtime) stopped() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.running--; d.alarm != nil {
		return
	}
	var alarm *time.Timer
	alarm = time.AfterFunc(maxDowntime, func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		if d.alarm == alarm {
			d.suspended = true
			d.hub.Suspend("tickd's pipeline stopped, and no value has come since")
		}
	})
	d.alarm = alarm
}

func (d *downtime) isSuspended() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.suspended
}
