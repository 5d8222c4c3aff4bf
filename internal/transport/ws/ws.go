// Package ws is the transport for ws and wss URLs.
package ws

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/gorilla/websocket"

	"github.com/tickd/tickd/internal/transport"
)

const (
	// readBufferSize lets one system call fetch a burst of frames.
	readBufferSize = 256 << 10
	// goodbyeWait bounds the writing of a close frame.
	goodbyeWait = 100 * time.Millisecond
)

var messageTypes = [...]int{
	transport.Data: websocket.TextMessage, transport.Ping: websocket.PingMessage, transport.Pong: websocket.PongMessage,
}

// A Transport opens WebSockets on its network.
type Transport struct{ Network transport.Network }

type conn struct {
	socket   *transport.Socket
	ws       *websocket.Conn
	memory   arena
	inflater inflater
}

// Dial returns a *transport.StatusError if the upgrade is refused.
func (t Transport) Dial(ctx context.Context, target transport.Target, observer transport.Observer) (transport.Conn, error) {
	c := &conn{memory: arena{progress: observer.Progress}, inflater: inflater{compression: target.Compression}}
	release := func() bool { return true }
	dialer := websocket.Dialer{
		Proxy: t.Network.Proxy, TLSClientConfig: t.Network.TLS, ReadBufferSize: readBufferSize,
		NetDialContext: func(dialling context.Context, network, address string) (net.Conn, error) {
			raw, err := t.Network.Dial(dialling, network, address)
			if err != nil {
				return nil, err
			}
			c.socket = transport.NewSocket(raw, observer.Empty)
			release = context.AfterFunc(ctx, c.Close) // the dialer ignores ctx while it awaits the upgrade
			return c.socket, nil
		},
	}
	ws, reply, err := dialer.DialContext(ctx, target.URL, target.Header)
	release()
	if reply != nil {
		_ = reply.Body.Close()
	}
	if err != nil && reply != nil {
		return nil, &transport.StatusError{Reply: reply}
	} else if err != nil {
		return nil, err
	}

	c.ws = ws
	ws.SetReadLimit(transport.MessageLimit)
	ws.SetPingHandler(func(payload string) error {
		observer.Pinged([]byte(payload))
		return nil
	})
	ws.SetPongHandler(func(payload string) error {
		observer.Ponged([]byte(payload))
		return nil
	})
	return c, nil
}

func (c *conn) Receive() (data []byte, err error) {
	kind, message, err := c.ws.NextReader()
	if err == nil {
		data, err = c.memory.readAll(message)
	}
	if err != nil {
		return nil, explain(err)
	}
	if kind == websocket.BinaryMessage && c.inflater.compression != transport.Uncompressed {
		return c.inflater.inflate(data, &c.memory)
	}
	return data, nil
}

func (c *conn) Reads() uint64 { return c.socket.Reads() }

func explain(err error) error {
	switch closed, ok := errors.AsType[*websocket.CloseError](err); {
	case errors.Is(err, websocket.ErrReadLimit), errors.Is(err, transport.ErrTooLarge):
		return transport.ErrTooLarge
	case !ok:
		return fmt.Errorf("connection lost: %w", err)
	case closed.Code == websocket.CloseAbnormalClosure:
		return errors.New("connection lost")
	case closed.Text == "":
		return fmt.Errorf("the venue closed the connection with code %d", closed.Code)
	default:
		return fmt.Errorf("the venue closed the connection with code %d: %s", closed.Code, closed.Text)
	}
}

func (c *conn) Send(message transport.Message) error {
	return c.ws.WriteMessage(messageTypes[message.Kind], message.Data)
}

func (c *conn) CheckEmptyEvery(every time.Duration) { c.socket.CheckEmptyEvery(every) }

func (c *conn) Goodbye() {
	goodbye := websocket.FormatCloseMessage(websocket.CloseNormalClosure, "")
	_ = c.ws.WriteControl(websocket.CloseMessage, goodbye, time.Now().Add(goodbyeWait)) // a courtesy
}

// Close goes beneath TLS, which could wait for the venue.
func (c *conn) Close() { _ = c.socket.Close() }
