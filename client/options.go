package client

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/tickd/tickd/market"
)

const streamPath = "/v1/stream"

// A Mode says how much of a stream is delivered.
type Mode string

// The modes.
const (
	All    Mode = "all"    // every message, in order
	Latest Mode = "latest" // the newest value of each stream, once per interval
)

// Options configure a Client. Only Streams is required.
type Options struct {
	// URLs are the daemon's addresses: host:port, or ws, wss, http or https URLs. Several are nodes
	// that serve the same streams, and are tried in turn. The default is 127.0.0.1:8080.
	URLs []string
	// Token is sent in the Authorization header.
	Token string
	// TokenFunc, in place of Token, is asked before each connection, from another goroutine. If it fails,
	// or its token is refused or expires, the client tries again.
	TokenFunc func(context.Context) (string, error)
	// TLS is for wss and https. Nil trusts the system's authorities.
	TLS *tls.Config
	// Protobuf asks for the binary encoding, which is smaller and quicker to read. The messages are the same.
	Protobuf bool

	// Streams are names such as binance:trades:BTC-USDT, and patterns such as *:book:*.
	Streams []string
	// Mode is All by default.
	Mode Mode
	// Interval is the least time between two values of a stream in mode Latest. Zero leaves it to the daemon.
	Interval time.Duration
	// Depth is how many levels each side of a book has in mode Latest. Zero leaves it to the daemon.
	Depth int
	// Resume says where streams start in mode All, in place of their last values. A book starts with a snapshot all the same.
	Resume map[string]Position
	// MaxLag is how far behind the caller may be before its streams are stale. The default is 2 s.
	MaxLag time.Duration

	// Timeout is how long the daemon may be silent before it is taken for dead. It sends a
	// heartbeat after 5 s, and the default is 15 s.
	Timeout time.Duration
	// MaxBackoff bounds the wait before a new attempt, unless the daemon asks for more. The default is 10 s.
	MaxBackoff time.Duration
	// FailFast ends the client if none of the URLs answers its first attempt. Without it the client
	// waits for a daemon to appear. A connection that is lost later is made again in either case.
	FailFast bool
}

// resolve returns the options with their defaults and with each stream once, and the nodes to dial.
func (o Options) resolve() (_ Options, nodes []*node, err error) {
	o.Mode, o.Token = cmp.Or(o.Mode, All), strings.TrimSpace(o.Token)
	o.Timeout, o.MaxBackoff = cmp.Or(o.Timeout, 15*time.Second), cmp.Or(o.MaxBackoff, 10*time.Second)
	o.MaxLag = cmp.Or(o.MaxLag, 2*time.Second)
	switch {
	case o.Mode != All && o.Mode != Latest:
		return o, nil, fmt.Errorf("the mode is %q; use %q or %q", o.Mode, All, Latest)
	case o.Interval < 0 || o.Depth < 0 || o.Timeout < 0 || o.MaxBackoff < 0:
		return o, nil, errors.New("none of Interval, Depth, Timeout and MaxBackoff may be negative")
	case o.Mode == All && (o.Interval != 0 || o.Depth != 0):
		return o, nil, fmt.Errorf("an Interval or a Depth needs mode %q", Latest)
	case o.Mode != All && len(o.Resume) > 0:
		return o, nil, fmt.Errorf("a Resume needs mode %q", All)
	case o.MaxLag < leastMaxLag:
		return o, nil, fmt.Errorf("the MaxLag is %v; give %v or more", o.MaxLag, leastMaxLag)
	case o.Token != "" && o.TokenFunc != nil:
		return o, nil, errors.New("there is both a Token and a TokenFunc; give one")
	case strings.ContainsFunc(o.Token, unicode.IsControl):
		return o, nil, errors.New("the token holds a line break or another control character")
	}
	if o.Streams, err = distinct(o.Streams); err != nil {
		return o, nil, err
	}
	if len(o.URLs) == 0 {
		o.URLs = []string{"127.0.0.1:8080"}
	}
	for _, typed := range o.URLs {
		n, err := parseNode(typed)
		if err != nil {
			return o, nil, err
		}
		if n.token = cmp.Or(o.Token, n.token); o.Protobuf {
			query := n.url.Query()
			query.Set("encoding", "protobuf")
			n.url.RawQuery = query.Encode()
		}
		nodes = append(nodes, n)
	}
	return o, nodes, nil
}

func distinct(typed []string) (names []string, err error) {
	seen := map[market.Stream]bool{}
	for _, text := range typed {
		stream, err := market.ParseStream(text)
		if err != nil {
			return nil, err
		}
		if !seen[stream] {
			seen[stream], names = true, append(names, stream.String())
		}
	}
	if names == nil {
		return nil, errors.New("no stream is named; write one such as binance:trades:BTC-USDT, or *:*:* for all")
	}
	return names, nil
}

// parseNode reads an address, and takes its path for a proxy's prefix. It may hold a token, so no
// error repeats it.
func parseNode(typed string) (*node, error) {
	if typed = strings.TrimSpace(typed); !strings.Contains(typed, "://") {
		typed = "ws://" + typed
	}
	u, err := url.Parse(typed)
	if err != nil || u.Host == "" || u.User != nil {
		return nil, errors.New("the URL is not an address; write host:port or ws://host:port")
	}
	if u.Scheme = strings.Replace(u.Scheme, "http", "ws", 1); u.Scheme != "ws" && u.Scheme != "wss" {
		return nil, fmt.Errorf("the URL of %s has another scheme; use http, https, ws or wss", u.Host)
	}
	query := u.Query()
	if slices.ContainsFunc([]string{"streams", "mode", "interval_ms", "depth"}, query.Has) {
		return nil, fmt.Errorf("the URL of %s holds a subscription, which could not be resumed; name the streams apart from it", u.Host)
	}
	token := query.Get("token")
	query.Del("token")
	u.Path, u.RawQuery = strings.TrimSuffix(strings.TrimRight(u.Path, "/"), streamPath)+streamPath, query.Encode()
	return &node{url: u, token: token}, nil
}

func (o Options) request(resume map[string]Position) []byte {
	text, _ := json.Marshal(struct { // these types always encode
		Op       string              `json:"op"`
		Streams  []string            `json:"streams"`
		Mode     Mode                `json:"mode"`
		Interval int64               `json:"interval_ms,omitempty"`
		Depth    int                 `json:"depth,omitempty"`
		Resume   map[string]Position `json:"resume,omitempty"`
	}{"subscribe", o.Streams, o.Mode, (o.Interval + time.Millisecond - 1).Milliseconds(), o.Depth, resume})
	return text
}
