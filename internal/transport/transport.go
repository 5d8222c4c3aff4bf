// Package transport carries messages to and from a venue, and knows nothing of what they say.
package transport

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"
)

// MessageLimit bounds a message, both as sent and once inflated, and a REST reply.
const MessageLimit = 64 << 20

// ErrTooLarge is the error for a message or a reply above MessageLimit.
var ErrTooLarge = fmt.Errorf("the venue sent a message above the limit of %d MiB", MessageLimit>>20)

// A Network is the way out of the process.
type Network struct {
	Dial  func(ctx context.Context, network, address string) (net.Conn, error)
	Proxy func(*http.Request) (*url.URL, error)
	TLS   *tls.Config
}

// A Target is what to dial. Its URL and Header may hold secrets.
type Target struct {
	URL         string
	Header      http.Header
	Compression Compression
	// OfferDeflate offers the WebSocket extension permessage-deflate.
	OfferDeflate bool
}

// A Compression is how a venue packs each of its binary messages. Text is never packed.
type Compression uint8

// The compressions.
const (
	Uncompressed Compression = iota
	Gzip                     // RFC 1952
	Deflate                  // RFC 1951
	Zlib                     // RFC 1950
)

// A Transport makes the connections of one kind of URL.
type Transport interface {
	// Dial gives up when ctx ends. The connection outlives ctx.
	Dial(ctx context.Context, target Target, observer Observer) (Conn, error)
}

// A Conn delivers whole messages, in order. One goroutine may Receive while another Sends, and any
// may call the other methods.
type Conn interface {
	// Receive waits for the next message, whose bytes are never reused. Its error is fit to be shown.
	Receive() ([]byte, error)
	Send(Message) error
	// CheckEmptyEvery makes a Receive that is waiting call Observer.Empty that often, or only once if 0.
	CheckEmptyEvery(time.Duration)
	// Goodbye tells the venue that the connection is about to be closed, if that takes little time.
	Goodbye()
	// Close ends the connection at once.
	Close()
}

// A Buffered connection may take many messages from its socket in one read.
type Buffered interface {
	// Reads counts those reads. It is for the goroutine that receives.
	Reads() uint64
}

// An Observer is told, from within Receive, what happens between messages.
type Observer interface {
	// Progress says that a part of a large message has arrived.
	Progress()
	// Pinged and Ponged pass on the transport's own pings and pongs, if it has any.
	Pinged(payload []byte)
	Ponged(payload []byte)
	// Empty says that every message yet to be received reached this machine after at.
	Empty(at time.Time)
}

// A Message is one to be sent.
type Message struct {
	Kind Kind
	Data []byte
}

// A Kind tells a venue's messages from the transport's own.
type Kind uint8

// The kinds of message. A transport with no pings of its own drops Ping and Pong.
const (
	Data Kind = iota
	Ping
	Pong
)

// A DeniedError says that a login was refused for its credentials.
type DeniedError struct{ Reason string }

func (e *DeniedError) Error() string { return e.Reason }
