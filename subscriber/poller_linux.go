package subscriber

import (
	"context"
	"errors"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tickd/tickd/internal/yield"
)

// A poller unparks the sessions whose sockets have something to read. It has an epoll of its own, which
// Go's waits for as for any file.
type poller struct {
	open   sync.Once
	opened chan struct{}
	file   *os.File // nil if the system would not give one
	epoll  int
	// serving keeps a restarted poller out until the old one has gone.
	serving sync.Mutex
}

func newPoller() *poller { return &poller{opened: make(chan struct{})} }

// watch reports whether the session will be unparked, once, when its socket is readable or has failed.
func (p *poller) watch(c *session) bool {
	p.open.Do(func() {
		var err error
		if p.epoll, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC); err == nil {
			_ = unix.SetNonblock(p.epoll, true) // fails only for a closed descriptor
			p.file = os.NewFile(uintptr(p.epoll), "epoll")
			close(p.opened)
		}
	})
	event := unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLONESHOT, Fd: int32(c.id), Pad: int32(c.id >> 32)}
	return p.file != nil && c.socket.control(func(fd int) error {
		err := unix.EpollCtl(p.epoll, unix.EPOLL_CTL_MOD, fd, &event)
		if errors.Is(err, unix.ENOENT) {
			err = unix.EpollCtl(p.epoll, unix.EPOLL_CTL_ADD, fd, &event)
		}
		return err
	}) == nil
}

// serve calls unpark with the id of each session that has something to read.
func (p *poller) serve(ctx context.Context, unpark func(id uint64)) error {
	select {
	case <-p.opened:
	case <-ctx.Done():
		return nil
	}
	p.serving.Lock()
	defer p.serving.Unlock()
	raw, err := p.file.SyscallConn()
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = p.file.SetReadDeadline(time.Now()) })()

	var events [16]unix.EpollEvent
	var ready int
	poll := func(uintptr) bool {
		ready, _ = unix.EpollWait(p.epoll, events[:], 0) // with no wait, it cannot be interrupted
		return ready > 0
	}
	for ctx.Err() == nil {
		if err := raw.Read(poll); errors.Is(err, os.ErrDeadlineExceeded) {
			_ = p.file.SetReadDeadline(time.Time{}) // it may be that of an earlier run
			continue
		} else if err != nil {
			return err
		}
		for _, event := range events[:ready] {
			unpark(uint64(uint32(event.Fd)) | uint64(event.Pad)<<32)
		}
		if ready == len(events) {
			yield.ToNetwork()
		}
	}
	return nil
}
