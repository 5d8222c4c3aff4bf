// Package rest gets replies from a venue's HTTP API.
package rest

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/tickd/tickd/internal/transport"
)

// timeout bounds a request and the reading of its reply.
const timeout = 30 * time.Second

// A Client follows no redirect. It is safe for concurrent use.
type Client struct{ http http.Client }

// NewClient returns a client that keeps up to idle connections to a host open.
func NewClient(network transport.Network, idle int) *Client {
	return &Client{http.Client{
		Timeout:       timeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			DialContext: network.Dial, Proxy: network.Proxy, TLSClientConfig: network.TLS,
			MaxIdleConnsPerHost: idle, IdleConnTimeout: time.Minute,
			OnProxyConnectResponse: func(_ context.Context, _ *url.URL, _ *http.Request, reply *http.Response) error {
				return transport.CheckTunnel(reply)
			},
		},
	}}
}

// Get returns the body of a 200 reply. Any other reply is a *transport.StatusError.
func (c *Client) Get(ctx context.Context, address string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, http.NoBody)
	if err != nil {
		return nil, err
	}
	return c.do(request)
}

func (c *Client) do(request *http.Request) ([]byte, error) {
	reply, err := c.http.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = reply.Body.Close() }()
	if reply.StatusCode != http.StatusOK {
		return nil, transport.NewStatusError(reply)
	}
	body, err := io.ReadAll(io.LimitReader(reply.Body, transport.MessageLimit+1))
	if len(body) > transport.MessageLimit {
		return nil, transport.ErrTooLarge
	}
	return body, err
}

// Close closes the connections that are idle.
func (c *Client) Close() { c.http.CloseIdleConnections() }
