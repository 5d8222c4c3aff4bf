package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/gorilla/websocket"
)

const (
	// patience is how long a daemon may be silent. It sends a heartbeat after 5 s.
	patience = 20 * time.Second
	// maxMessage is far above the largest book.
	maxMessage = 256 << 20
)

// follow subscribes to streams, and hands over each message's objects until ctx or the connection
// ends or handle fails.
func follow(ctx context.Context, endpoint *url.URL, token string, streams []string, handle func([]json.RawMessage) error) error {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	conn, err := dial(ctx, endpoint, token)
	if err != nil {
		return err
	}
	conn.SetReadLimit(maxMessage)
	if err := conn.WriteJSON(map[string]any{"op": "subscribe", "streams": streams}); err != nil {
		return fmt.Errorf("subscribing at %s: %w", endpoint.Host, err)
	}
	for {
		_ = conn.SetReadDeadline(time.Now().Add(patience)) // if it fails, so does the read
		_, message, err := conn.ReadMessage()
		if closed, ok := errors.AsType[*websocket.CloseError](err); ok && closed.Code != websocket.CloseAbnormalClosure {
			return fmt.Errorf("%s closed the connection: %s (%d)", endpoint.Host, closed.Text, closed.Code)
		} else if err != nil {
			return fmt.Errorf("lost the connection to %s: %w", endpoint.Host, err)
		}
		var objects []json.RawMessage
		if json.Unmarshal(message, &objects) != nil {
			return fmt.Errorf("%s sent %.60q, which is not tickd's protocol", endpoint.Host, message)
		}
		if err := handle(objects); err != nil {
			return err
		}
	}
}

// dial returns a connection that closes when ctx ends, also in the middle of the handshake.
func dial(ctx context.Context, endpoint *url.URL, token string) (*websocket.Conn, error) {
	dialer := websocket.Dialer{
		Proxy: http.ProxyFromEnvironment, HandshakeTimeout: patience, ReadBufferSize: 64 << 10,
		NetDialContext: func(dialCtx context.Context, network, address string) (net.Conn, error) {
			socket, err := new(net.Dialer).DialContext(dialCtx, network, address)
			if err == nil {
				context.AfterFunc(ctx, func() { socket.Close() })
			}
			return socket, err
		},
	}
	header := http.Header{}
	if token != "" {
		header.Set("Authorization", "Bearer "+token)
	}
	conn, response, err := dialer.DialContext(ctx, endpoint.String(), header)
	switch {
	case err == nil:
		return conn, nil
	case response == nil:
		return nil, fmt.Errorf("no answer from %s; is tickd running there? (%w)", endpoint.Host, err)
	case response.StatusCode == http.StatusUnauthorized:
		return nil, fmt.Errorf("%s answered %s; give a valid --token", endpoint.Host, response.Status)
	case response.StatusCode == http.StatusServiceUnavailable:
		return nil, fmt.Errorf("%s answered %s; it is full or stopping, so try again later", endpoint.Host, response.Status)
	default:
		return nil, fmt.Errorf("%s answered %s; is that the address under [server] in tickd's config?", endpoint.Host, response.Status)
	}
}
