//go:build linux

package main

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"
	"unsafe"
)

// A process is a server under test. The load keeps the last CPU to itself.
type process struct {
	*exec.Cmd // the last one launched, which subscribers connect to
	launched  []*exec.Cmd
	ports     ports
	dir       string
	trust     *tls.Config // nil without TLS
}

func start(l *load) (*process, error) {
	if runtime.NumCPU() < 2 {
		return nil, errors.New("two CPUs are needed")
	}
	var listeners [3]*net.TCPListener
	for i := range listeners {
		var err error
		if listeners[i], err = net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}); err != nil {
			return nil, err
		}
	}
	p := &process{ports: ports{listeners[0].Addr().String(), listeners[1].Addr().String(), listeners[2]}}
	listeners[0].Close()
	listeners[1].Close()

	var err error
	if p.dir, err = os.MkdirTemp("", "fanout"); err != nil {
		return nil, err
	}
	if err := p.run(l); err != nil {
		p.stop()
		return nil, err
	}
	return p, nil
}

func (p *process) run(l *load) (err error) {
	name, text := l.srv.config(p.ports, l.names)
	switch {
	case l.company != nil && l.company.configure != nil:
		text, err = l.company.configure(l.others, text)
	case l.tls:
		text, p.trust, err = withTLS(text, p.dir)
	case l.edge:
		text, err = p.behindEdge(l.srv.binary, text)
	}
	if err != nil {
		return err
	}
	config, err := p.write(name, text)
	if err != nil {
		return err
	}
	if err := p.launch(l.srv.binary, l.srv.args(config)...); err != nil {
		return err
	}
	for range 200 {
		if conn, err := net.Dial("tcp", p.ports.public); err == nil {
			time.Sleep(100 * time.Millisecond) // its other listener may open later
			return conn.Close()
		}
		time.Sleep(50 * time.Millisecond)
	}
	return fmt.Errorf("did not listen within 10s: %s", p.lastWords())
}

func (p *process) write(name, text string) (path string, err error) {
	path = filepath.Join(p.dir, name)
	return path, os.WriteFile(path, []byte(text), 0o600)
}

func (p *process) launch(binary string, args ...string) error {
	log, err := os.OpenFile(filepath.Join(p.dir, "log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	command := exec.Command("taskset", append([]string{"-c", *serverCPUs, binary}, args...)...)
	command.Stdout, command.Stderr = log, log
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := command.Start(); err != nil {
		return err
	}
	p.Cmd, p.launched = command, append(p.launched, command)
	return nil
}

func (p *process) stop() {
	for _, command := range p.launched {
		_ = command.Process.Kill()
		_ = command.Wait()
	}
	p.ports.upstream.Close()
	_ = os.RemoveAll(p.dir)
}

func (p *process) lastWords() string {
	log, _ := os.ReadFile(filepath.Join(p.dir, "log"))
	return string(log[max(0, len(log)-600):])
}

func (p *process) cpuTime() time.Duration {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.Process.Pid))
	fields := strings.Fields(string(stat[strings.LastIndex(string(stat), ")")+1:]))
	user, _ := strconv.Atoi(fields[11])
	system, _ := strconv.Atoi(fields[12])
	return time.Duration(user+system) * 10 * time.Millisecond
}

func (p *process) peakMegabytes() float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Process.Pid))
	_, after, _ := strings.Cut(string(status), "VmHWM:")
	kilobytes, _ := strconv.ParseFloat(strings.Fields(after)[0], 64)
	return kilobytes / 1024
}

func pinToLastCPU() {
	runtime.LockOSThread()
	var mask [16]uint64
	last := runtime.NumCPU() - 1
	mask[last/64] = 1 << (last % 64)
	_, _, _ = syscall.RawSyscall(syscall.SYS_SCHED_SETAFFINITY, 0, unsafe.Sizeof(mask), uintptr(unsafe.Pointer(&mask)))
}
