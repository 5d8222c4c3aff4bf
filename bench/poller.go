//go:build linux

package main

import (
	"errors"
	"syscall"
)

// A poller reads the sockets that have data.
type poller struct {
	epoll   int
	sockets map[int32]*socket
	events  []syscall.EpollEvent
	scratch []byte
}

func newPoller(atATime int) (p poller, err error) {
	p = poller{sockets: map[int32]*socket{}, events: make([]syscall.EpollEvent, atATime), scratch: make([]byte, 256<<10)}
	p.epoll, err = syscall.EpollCreate1(syscall.EPOLL_CLOEXEC)
	return p, err
}

func (p *poller) watch(s *socket) error {
	p.sockets[int32(s.fd)] = s
	return syscall.EpollCtl(p.epoll, syscall.EPOLL_CTL_ADD, s.fd, &syscall.EpollEvent{Events: syscall.EPOLLIN, Fd: int32(s.fd)})
}

func (p *poller) read() error {
	n, err := syscall.EpollWait(p.epoll, p.events, 0)
	if err != nil && !errors.Is(err, syscall.EINTR) {
		return err
	}
	for _, event := range p.events[:max(n, 0)] {
		if err := p.sockets[event.Fd].read(p.scratch); err != nil {
			return err
		}
	}
	return nil
}

func (p *poller) close() {
	for _, s := range p.sockets {
		_ = syscall.SetsockoptLinger(s.fd, syscall.SOL_SOCKET, syscall.SO_LINGER, &syscall.Linger{Onoff: 1})
		syscall.Close(s.fd)
	}
	syscall.Close(p.epoll)
}
