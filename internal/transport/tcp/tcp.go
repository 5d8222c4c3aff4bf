// Package tcp is the transport for tcp URLs. The venue says how to log in, and where a message ends.
package tcp

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"time"

	"github.com/tickd/tickd/internal/transport"
)

// blockSize is the most that one read takes, and that one small message keeps alive.
const blockSize = 64 << 10

// A Transport opens connections on its network.
type Transport struct {
	Network transport.Network
	// Login, if set, is part of the dial. Nothing that it reads is passed on as a message.
	Login func(*bufio.Reader, io.Writer) error
	// Split returns the length of the message that data begins with, or 0 if more must come first.
	Split func(data []byte) (int, error)
}

type conn struct {
	socket   *transport.Socket
	split    func([]byte) (int, error)
	progress func()
	// unread has come, and its spare capacity is room for more.
	unread []byte
}

// Dial returns once the login has succeeded.
func (t Transport) Dial(ctx context.Context, target transport.Target, observer transport.Observer) (transport.Conn, error) {
	u, err := url.Parse(target.URL)
	if err != nil {
		return nil, errors.New("the url is not well formed")
	}
	raw, err := t.Network.Dial(ctx, "tcp", u.Host)
	if err != nil {
		return nil, err
	}
	c := &conn{socket: transport.NewSocket(raw, observer.Empty), split: t.Split, progress: observer.Progress}
	if t.Login == nil {
		return c, nil
	}
	defer context.AfterFunc(ctx, c.Close)()
	in := bufio.NewReader(c.socket)
	if err := t.Login(in, c.socket); err != nil {
		c.Close()
		return nil, err
	}
	early, _ := in.Peek(in.Buffered()) // which needs no read
	c.unread = append(c.unread, early...)
	return c, nil
}

func (c *conn) Receive() ([]byte, error) {
	for {
		n, err := c.split(c.unread)
		switch {
		case err != nil:
			return nil, err
		case n > transport.MessageLimit, n == 0 && len(c.unread) >= transport.MessageLimit:
			return nil, transport.ErrTooLarge
		case n > 0:
			message := c.unread[:n:n]
			c.unread = c.unread[n:]
			return message, nil
		}
		if err := c.fill(); errors.Is(err, io.EOF) {
			return nil, errors.New("the venue closed the connection")
		} else if err != nil {
			return nil, fmt.Errorf("connection lost: %w", err)
		}
	}
}

// fill never reuses a block, so that events may point into messages.
func (c *conn) fill() error {
	have := len(c.unread)
	if have == cap(c.unread) {
		c.unread = append(make([]byte, 0, max(blockSize, 2*have)), c.unread...)
	}
	n, err := c.socket.Read(c.unread[have:cap(c.unread)])
	if c.unread = c.unread[:have+n]; n == 0 {
		return err
	}
	if have >= blockSize {
		c.progress()
	}
	return nil
}

func (c *conn) Send(message transport.Message) (err error) {
	if message.Kind == transport.Data {
		_, err = c.socket.Write(message.Data)
	}
	return err
}

func (c *conn) CheckEmptyEvery(every time.Duration) { c.socket.CheckEmptyEvery(every) }

func (c *conn) Goodbye() {}

func (c *conn) Close() { _ = c.socket.Close() }
