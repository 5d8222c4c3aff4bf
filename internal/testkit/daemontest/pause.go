//go:build unix

package daemontest

import (
	"sync"
	"syscall"
	"time"
)

// Pause stops the process of a daemon from Exec, until resume is called or the test ends. It
// returns once every thread has stopped.
func (d *Daemon) Pause() (resume func()) {
	d.t.Helper()
	d.signal(syscall.SIGSTOP)
	var status syscall.WaitStatus
	if _, err := syscall.Wait4(d.Process.Pid, &status, syscall.WUNTRACED, nil); err != nil || !status.Stopped() {
		d.t.Fatalf("the daemon did not pause: status %#x, %v", status, err)
	}
	resume = sync.OnceFunc(func() { d.signal(syscall.SIGCONT) })
	d.t.Cleanup(resume)
	return resume
}

// Starve lets the process run for only a twentieth of the time, as a CPU quota does, until relent is
// called or the test ends.
func (d *Daemon) Starve() (relent func()) {
	const running, stopped = 5 * time.Millisecond, 95 * time.Millisecond
	relented := make(chan struct{})
	var cycling sync.WaitGroup
	cycling.Go(func() {
		for {
			d.signal(syscall.SIGSTOP)
			time.Sleep(stopped)
			d.signal(syscall.SIGCONT)
			select {
			case <-relented:
				return
			case <-time.After(running):
			}
		}
	})
	relent = sync.OnceFunc(func() {
		close(relented)
		cycling.Wait()
	})
	d.t.Cleanup(relent)
	return relent
}

func (d *Daemon) signal(s syscall.Signal) {
	_ = d.Process.Signal(s) // a process that has ended shows in other ways
}
