package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gorilla/websocket"

	"github.com/tickd/tickd/internal/protobuf"
)

const (
	// maxFrame is far above the largest book.
	maxFrame = 256 << 20
	// readAhead is how many frames are decoded while the caller is busy.
	readAhead = 8

	closeTokenEnded = 4001
)

// A link is one attempt at a connection. It has a goroutine, so that it makes headway between
// calls of Next, and answers pings until it is readAhead frames ahead.
type link struct {
	host    string
	timeout time.Duration
	cancel  context.CancelFunc
	frames  chan []object
	conn    *websocket.Conn // may be used once a frame or a pulse has come
	writing sync.Mutex
	// renews means that the next link will have another token.
	renews bool

	gauge gauge
	pulse chan struct{} // says that the lag may have changed with no object to show for it
	// These are the goroutine's own: how many objects it has passed on, and when the last. A heartbeat
	// is not counted, since to be late in reading one is not to be behind.
	passed   int
	passedAt time.Time

	// These may be read once frames is closed.
	err                error
	lasted, retryAfter time.Duration
}

// open connects to the node at the due time, and makes the request.
func open(ctx context.Context, options Options, to *node, due time.Time, request []byte) *link {
	l := &link{
		host: to.url.Host, timeout: options.Timeout, renews: options.TokenFunc != nil,
		frames: make(chan []object, readAhead), pulse: make(chan struct{}, 1),
	}
	ctx, l.cancel = context.WithCancel(ctx)
	go func() {
		defer close(l.frames)
		defer l.cancel()
		select {
		case <-ctx.Done():
		case <-time.After(time.Until(due)):
		}
		if l.conn, l.err = l.dial(ctx, options, to); l.err == nil {
			began := time.Now()
			go l.keepPinging(ctx, options.MaxLag/pingsPerLag)
			l.err = l.explain(l.follow(ctx, request))
			l.lasted = time.Since(began)
		}
	}()
	return l
}

// hangUp ends the link and waits for its goroutine.
func (l *link) hangUp() {
	l.cancel()
	for range l.frames {
	}
}

// dial returns a connection that closes when ctx ends, also in the middle of the handshake.
func (l *link) dial(ctx context.Context, options Options, to *node) (*websocket.Conn, error) {
	dialer := websocket.Dialer{
		Proxy: http.ProxyFromEnvironment, TLSClientConfig: options.TLS, HandshakeTimeout: l.timeout, ReadBufferSize: 64 << 10,
		NetDialContext: func(dialCtx context.Context, network, address string) (net.Conn, error) {
			socket, err := new(net.Dialer).DialContext(dialCtx, network, address)
			if err == nil {
				context.AfterFunc(ctx, func() { socket.Close() })
			}
			return socket, err
		},
	}
	token, err := l.token(ctx, options, to)
	if err != nil {
		return nil, fmt.Errorf("no token for %s: %v", l.host, err) // not wrapped, so that no error of the caller can end the client
	}
	header := http.Header{}
	if token != "" {
		header.Set("Authorization", "Bearer "+token)
	}
	conn, response, err := dialer.DialContext(ctx, to.url.String(), header)
	if err == nil {
		return conn, nil
	} else if response == nil {
		return nil, fmt.Errorf("no answer from %s; is tickd running there? (%w)", l.host, err)
	}
	l.retryAfter = retryAfter(response.Header.Get("Retry-After"))
	status := fmt.Sprint(response.StatusCode, " ", http.StatusText(response.StatusCode))
	switch response.StatusCode {
	case http.StatusUnauthorized:
		return nil, l.tokenRefused(status + "; give a valid token")
	case http.StatusForbidden:
		return nil, fmt.Errorf("%w by %s: %s", ErrRefused, l.host, status)
	case http.StatusServiceUnavailable:
		return nil, fmt.Errorf("%s answered %s; it is full, starting or stopping", l.host, status)
	default:
		return nil, fmt.Errorf("%s answered %s; is that the address under [server] in tickd's config?", l.host, status)
	}
}

func (l *link) token(ctx context.Context, options Options, to *node) (string, error) {
	if !l.renews {
		return to.token, nil
	}
	ctx, cancel := context.WithTimeout(ctx, l.timeout)
	defer cancel()
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	token, err := options.TokenFunc(ctx)
	return strings.TrimSpace(token), err
}

// tokenRefused returns an error that ends the client, unless it can get another token.
func (l *link) tokenRefused(why string) error {
	if l.renews {
		return fmt.Errorf("%s refused the token: %s", l.host, why)
	}
	return fmt.Errorf("%w by %s: %s", ErrRefused, l.host, why)
}

func retryAfter(header string) time.Duration {
	if date, err := http.ParseTime(header); err == nil {
		return time.Until(date)
	}
	seconds, _ := strconv.ParseUint(header, 10, 31) // 0 if there is none
	return time.Duration(seconds) * time.Second
}

func (l *link) send(request []byte) error {
	l.writing.Lock()
	defer l.writing.Unlock()
	_ = l.conn.SetWriteDeadline(time.Now().Add(l.timeout)) // it only stores the time
	return l.conn.WriteMessage(websocket.TextMessage, request)
}

func (l *link) follow(ctx context.Context, request []byte) error {
	l.conn.SetReadLimit(maxFrame)
	subscribed := time.Now()
	if err := l.send(request); err != nil {
		return err
	}
	expectMore := func() { _ = l.conn.SetReadDeadline(time.Now().Add(l.timeout)) } // if it fails, so does the read
	var binary protobuf.Reader
	for {
		expectMore()
		kind, reader, err := l.conn.NextReader()
		if err != nil {
			return err
		}
		text, err := io.ReadAll(watchedReader{reader, expectMore})
		if err != nil {
			return err
		}
		var frame []object
		if kind == websocket.BinaryMessage {
			frame, err = decodeProtobuf(&binary, text)
		} else {
			frame, err = decode(text)
		}
		if err != nil {
			return err
		}
		if frame = l.sift(frame, subscribed); len(frame) == 0 {
			continue
		}
		select {
		case l.frames <- frame:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// A watchedReader keeps a large book on a slow line from passing for silence.
type watchedReader struct {
	io.Reader
	beforeRead func()
}

func (r watchedReader) Read(p []byte) (int, error) {
	r.beforeRead()
	return r.Reader.Read(p)
}

func (l *link) explain(err error) error {
	closed, said := errors.AsType[*websocket.CloseError](err)
	switch {
	case os.IsTimeout(err):
		return fmt.Errorf("%s has been silent for %v", l.host, l.timeout)
	case !said || closed.Code == websocket.CloseAbnormalClosure:
		return fmt.Errorf("lost the connection to %s: %w", l.host, err)
	case closed.Code == closeTokenEnded:
		return l.tokenRefused(fmt.Sprintf("the token has expired or was revoked (%d)", closed.Code))
	case closed.Code == websocket.CloseMessageTooBig:
		return fmt.Errorf("%w by %s: the request is too large (%d); use patterns", ErrRefused, l.host, closed.Code)
	default:
		return fmt.Errorf("%s closed the connection: %s (%d)", l.host, closed.Text, closed.Code)
	}
}
