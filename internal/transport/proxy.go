package transport

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"

	"golang.org/x/net/proxy"
)

// proxyReplyLimit bounds the answer to CONNECT.
const proxyReplyLimit = 64 << 10

// Reach connects to an address, through the proxy that requests of the scheme (http or https) take.
// The far end must not speak first. Nothing but closing what Dial returned ends a wait for the proxy.
func (n Network) Reach(ctx context.Context, scheme, address string) (conn net.Conn, err error) {
	var via *url.URL
	if n.Proxy != nil {
		if via, err = n.Proxy(&http.Request{URL: &url.URL{Scheme: scheme, Host: address}}); err != nil {
			return nil, err
		}
	}
	if via == nil {
		return n.Dial(ctx, "tcp", address)
	}
	if via.Scheme == "http" || via.Scheme == "https" {
		conn, err = n.tunnel(ctx, via, address)
	} else {
		conn, err = n.socks(ctx, via, address)
	}
	if err != nil {
		return nil, fmt.Errorf("proxy %s: %w", via.Host, err)
	}
	return conn, nil
}

// tunnel is written out because gorilla's knows no https proxy, and panics at a status with no text.
func (n Network) tunnel(ctx context.Context, via *url.URL, address string) (net.Conn, error) {
	port := "80"
	if via.Scheme == "https" {
		port = "443"
	}
	raw, err := n.Dial(ctx, "tcp", net.JoinHostPort(via.Hostname(), cmp.Or(via.Port(), port)))
	if err != nil {
		return nil, err
	}
	conn := raw
	if via.Scheme == "https" {
		config := cmp.Or(n.TLS, new(tls.Config)).Clone()
		config.ServerName = via.Hostname()
		conn = tls.Client(raw, config)
	}
	if err := connect(conn, via, address); err != nil {
		_ = raw.Close()
		return nil, err
	}
	return conn, nil
}

func connect(conn net.Conn, via *url.URL, address string) error {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if via.User != nil {
		request.Header.Set("Proxy-Authorization", "Basic "+ProxyToken(via))
	}
	if err := request.Write(conn); err != nil {
		return err
	}
	reply, err := http.ReadResponse(bufio.NewReader(io.LimitReader(conn, proxyReplyLimit)), request) //nolint:bodyclose // its body is the tunnel
	if err != nil {
		return err
	}
	return CheckTunnel(reply)
}

// CheckTunnel takes a proxy's answer to CONNECT. A refusal is no StatusError, since the venue has said nothing.
func CheckTunnel(reply *http.Response) error {
	if reply.StatusCode/100 == 2 {
		return nil
	}
	refusal := fmt.Sprintf("the proxy answered with HTTP %d", reply.StatusCode)
	if reply.StatusCode == http.StatusProxyAuthRequired {
		refusal += "; check the user and password in its URL"
	}
	return errors.New(refusal)
}

// ProxyToken is a proxy's user and password as HTTP sends them.
func ProxyToken(via *url.URL) string {
	password, _ := via.User.Password()
	return base64.StdEncoding.EncodeToString([]byte(via.User.Username() + ":" + password))
}

// socks leaves the name for the proxy to resolve, under either scheme, as net/http does.
func (n Network) socks(ctx context.Context, via *url.URL, address string) (net.Conn, error) {
	dialer, err := proxy.FromURL(via, dialFunc(func(network, address string) (net.Conn, error) { return n.Dial(ctx, network, address) }))
	if err != nil {
		return nil, err
	}
	return dialer.Dial("tcp", address)
}

type dialFunc func(network, address string) (net.Conn, error)

func (f dialFunc) Dial(network, address string) (net.Conn, error) { return f(network, address) }
