package feed

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/rs/zerolog"

	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/transport"
)

const proxyPassword = "p@ss/w0rd"

// A proxy takes every connection to one venue, which has TLS and is known only to it, by names that
// its certificate covers.
type proxy struct {
	url   *url.URL
	venue *httptest.Server

	mu sync.Mutex
	// asked holds the login and the address of each connection.
	asked []string
}

// behindProxy builds a feed whose proxy greets each connection by handshake. That returns what was
// asked for, or "" to hang up.
func (r *rig) behindProxy(scheme string, handshake func(net.Conn) string) *proxy {
	p := &proxy{venue: httptest.NewTLSServer(r.venue)}
	r.t.Cleanup(p.venue.Close)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		r.t.Fatal(err)
	}
	r.t.Cleanup(func() { _ = listener.Close() })
	if scheme == "https" {
		listener = tls.NewListener(listener, p.venue.TLS)
	}
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			go p.carry(near, handshake)
		}
	}()

	p.url = &url.URL{Scheme: scheme, User: url.UserPassword("ann", proxyPassword), Host: listener.Addr().String()}
	r.settings.URLs, r.settings.RESTURL, r.settings.Proxy = []string{"wss://stream.example.com/ws"}, "https://api.example.com", p.url
	r.feed = New(r.settings, r, r.budgets, nil, zerolog.New(r))
	roots := x509.NewCertPool()
	roots.AddCert(p.venue.Certificate())
	r.feed.network.TLS, r.feed.network.Dial = &tls.Config{RootCAs: roots}, dialOnly(p.url.Host)
	return p
}

func (p *proxy) carry(near net.Conn, handshake func(net.Conn) string) {
	defer near.Close()
	asked := handshake(near)
	if asked == "" {
		return
	}
	p.mu.Lock()
	p.asked = append(p.asked, asked)
	p.mu.Unlock()
	far, err := net.Dial("tcp", p.venue.Listener.Addr().String())
	if err != nil {
		return
	}
	defer far.Close()
	go func() { _, _ = io.Copy(near, far) }()
	_, _ = io.Copy(far, near)
}

func acceptConnect(conn net.Conn) string {
	request, err := http.ReadRequest(bufio.NewReader(conn))
	if err != nil || request.Method != http.MethodConnect {
		return ""
	}
	request.Header.Set("Authorization", request.Header.Get("Proxy-Authorization"))
	user, password, _ := request.BasicAuth()
	_, _ = io.WriteString(conn, "HTTP/1.1 200\r\n\r\n")
	return fmt.Sprint(user, ":", password, " ", request.Host)
}

// acceptSOCKS follows RFC 1928 and RFC 1929, for a login and a host's name.
func acceptSOCKS(conn net.Conn) string {
	read := func(n int) []byte {
		field := make([]byte, n)
		_, _ = io.ReadFull(conn, field)
		return field
	}
	counted := func(skip int) []byte { return read(int(read(skip + 1)[skip])) }
	counted(1)
	_, _ = conn.Write([]byte{5, 2})
	user, password := counted(1), counted(0)
	_, _ = conn.Write([]byte{1, 0})
	host, port := counted(4), read(2)
	_, _ = conn.Write([]byte{5, 0, 0, 1, 0, 0, 0, 0, 0, 0})
	return fmt.Sprintf("%s:%s %s:%d", user, password, host, int(port[0])<<8|int(port[1]))
}

func TestAFeedsProxyCarriesItsWebSocketAndItsREST(t *testing.T) {
	for scheme, handshake := range map[string]func(net.Conn) string{
		"http": acceptConnect, "https": acceptConnect, "socks5": acceptSOCKS, "socks5h": acceptSOCKS,
	} {
		t.Run(scheme, func(t *testing.T) {
			r := newRig(t)
			r.serveBooks(nil)
			p := r.behindProxy(scheme, handshake)
			r.start()
			r.awaitFrames(frame.Subscribed, 1)
			r.awaitFrames(frame.Reply, 1)
			p.mu.Lock()
			defer p.mu.Unlock()
			r.want("tunnels", p.asked, []string{"ann:" + proxyPassword + " stream.example.com:443", "ann:" + proxyPassword + " api.example.com:443"})
		})
	}
}

func TestAProxysRefusalFailsTheDialOrTheFetchAndShowsNoPassword(t *testing.T) {
	for _, test := range []struct{ name, answer, want string }{
		{"bare 407", "HTTP/1.1 407\r\n\r\n", "the proxy answered with HTTP 407; check the user and password"},
		{"403", "HTTP/1.1 403 Forbidden\r\n\r\n", "the proxy answered with HTTP 403"},
		{"echo", "$TOKEN," + proxyPassword + "\r\n\r\n", "[hidden],[hidden]"},
		{"hang-up", "", "EOF"},
	} {
		for kind, refused := range map[frame.Kind]string{frame.Dropped: "stream.", frame.FetchFailed: "api."} {
			t.Run(refused+test.name, func(t *testing.T) {
				r := newRig(t)
				r.serveBooks(nil)
				token := transport.ProxyToken(&url.URL{User: url.UserPassword("ann", proxyPassword)})
				r.behindProxy("http", func(conn net.Conn) string {
					request, err := http.ReadRequest(bufio.NewReader(conn))
					if err != nil || strings.HasPrefix(request.Host, refused) {
						_, _ = io.WriteString(conn, strings.Replace(test.answer, "$TOKEN", token, 1))
						return ""
					}
					_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n")
					return request.Host
				})
				r.start()
				r.awaitFrames(kind, 2) // a proxy's 403 is no reason to leave the venue alone
				r.wantText("reason", r.last(kind).Reason, test.want)
				shown := fmt.Sprint(r.log(), r.feed.Status())
				r.want("secrets shown", strings.Contains(shown, proxyPassword) || strings.Contains(shown, token), false)
			})
		}
	}
}

func TestASilentProxyIsGivenUpAtTheTimeout(t *testing.T) {
	for _, scheme := range []string{"http", "https", "socks5h"} {
		onFakeTime(t, func(r *rig) {
			r.build()
			r.feed.network = transport.Network{Proxy: http.ProxyURL(&url.URL{Scheme: scheme, Host: "proxy.invalid"}), Dial: dialSilence}
			r.start()
			r.pass(r.settings.Timeout)
			r.want(scheme, r.last(frame.Dropped).Reason, "cannot connect: no answer in 15s")
		})
	}
}

func TestAProxysPasswordIsNotHiddenInTheVenuesData(t *testing.T) {
	hidden := secretsOf(Options{Proxy: &url.URL{User: url.UserPassword("ann", "ticker")}})
	if hidden.replacer != nil || hidden.clean("a ticker") != "a [hidden]" {
		t.Errorf("for data %v, and for a reason %q; want nothing, and the password hidden", hidden.replacer, hidden.clean("a ticker"))
	}
}

func dialOnly(allowed string) func(context.Context, string, string) (net.Conn, error) {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		if address != allowed {
			return nil, fmt.Errorf("%s was dialled past the proxy", address)
		}
		return new(net.Dialer).DialContext(ctx, network, address)
	}
}

func dialSilence(context.Context, string, string) (net.Conn, error) {
	near, _ := net.Pipe()
	return near, nil
}
