// Package ws is the transport for ws and wss URLs.
package ws

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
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
	watched := t.Network
	watched.Dial = func(dialling context.Context, network, address string) (net.Conn, error) {
		raw, err := t.Network.Dial(dialling, network, address)
		if err != nil {
			return nil, err
		}
		c.socket = transport.NewSocket(raw, observer.Empty)
		release = context.AfterFunc(ctx, c.Close) // the waits for a proxy and for the upgrade ignore ctx
		return c.socket, nil
	}
	scheme, _, _ := strings.Cut(strings.Replace(target.URL, "ws", "http", 1), ":")
	dialer := websocket.Dialer{
		TLSClientConfig: t.Network.TLS, ReadBufferSize: readBufferSize, EnableCompression: target.OfferDeflate,
		NetDialContext: func(dialling context.Context, _, address string) (net.Conn, error) {
			return watched.Reach(dialling, scheme, address)
		},
	}
	ws, reply, err := dialer.DialContext(ctx, target.URL, target.Header)
	release()
	if reply != nil {
		defer func() { _ = reply.Body.Close() }()
	}
	switch {
	case err == nil:
	case reply == nil:
		return nil, err
	case reply.StatusCode == http.StatusSwitchingProtocols && target.OfferDeflate:
		target.OfferDeflate = false // gorilla refuses some of the answers that RFC 7692 allows
		return t.Dial(ctx, target, observer)
	default:
		return nil, transport.NewStatusError(reply)
	}

	c.ws = ws
	ws.EnableWriteCompression(false) // requests are few and small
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
