package subscriber

import (
	"bufio"
	"cmp"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/gorilla/websocket"

	"github.com/tickd/tickd/broadcast"
	"github.com/tickd/tickd/internal/access"
	"github.com/tickd/tickd/internal/codec"
	"github.com/tickd/tickd/internal/suggest"
)

// routes are all that is served. None is reached but through authenticated.
func (s *Server) routes() map[string]route {
	return map[string]route{
		"/v1/stream":      s.serveStream,
		"/v1/streams":     s.limited(s.serveStatuses),
		"/v1/snapshot":    s.limited(s.serveSnapshot),
		"/v1/history":     s.limited(s.serveHistory),
		"/v1/instruments": s.limited(s.serveInstruments),
	}
}

func (s *Server) mux(authenticate authenticator) *http.ServeMux {
	mux := http.NewServeMux()
	for path, serve := range s.routes() {
		mux.Handle("GET "+path, s.authenticated(authenticate, serve))
		mux.HandleFunc("OPTIONS "+path, servePreflight)
	}
	return mux
}

// OperatorHandler is Handler for the admin listener: it takes that listener's token, shows every
// stream, and leaves the checking of origins to the caller.
func (s *Server) OperatorHandler() http.Handler { return s.mux((*access.Policy).Operator) }

// Handler serves /v1/stream, /v1/streams, /v1/snapshot, /v1/history and /v1/instruments.
func (s *Server) Handler() http.Handler {
	mux := s.mux((*access.Policy).Subscriber)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Vary", "Origin")
		if err := s.checkSite(r); err != nil {
			http.Error(w, err.Error(), http.StatusForbidden)
			return
		}
		if origin := r.Header.Get("Origin"); origin != "" {
			w.Header().Set("Access-Control-Allow-Origin", origin)
			w.Header().Set("Access-Control-Expose-Headers", suggest.WarningHeader+", Link")
		}
		mux.ServeHTTP(w, r)
	})
}

func servePreflight(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Access-Control-Allow-Methods", http.MethodGet)
	w.Header().Set("Access-Control-Allow-Headers", "Authorization")
	w.WriteHeader(http.StatusNoContent)
}

// limited bounds how many answers are held for clients that are slow to read them, and for how long.
func (s *Server) limited(serve route) route {
	return func(w http.ResponseWriter, r *http.Request, grant *access.Grant) {
		defer s.fetches.Add(-1)
		if s.fetches.Add(1) > maxFetches && !grant.Operator {
			unavailable(w, fmt.Sprintf("the server is already sending %d answers over plain HTTP", maxFetches))
			return
		}
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(fetchTimeout)) // the write reports a closed socket
		serve(w, r, grant)
	}
}

func (s *Server) serveStatuses(w http.ResponseWriter, r *http.Request, grant *access.Grant) {
	query := r.URL.Query() // this route has always passed over what it cannot read
	if _, refusal := parseQuery(r.URL.RawQuery); refusal != nil {
		warn(w.Header(), refusal.Message)
	}
	var answer broadcast.Answer
	if streams := streamsOf(query); len(streams) > 0 {
		answer = s.hub.Ask(broadcast.Query{Streams: streams}, grant.Scope)
	} else {
		answer.Objects = s.hub.Statuses(grant.Scope)
	}
	writeAnswer(w, answer, query, "streams")
}

func (s *Server) serveSnapshot(w http.ResponseWriter, r *http.Request, grant *access.Grant) {
	var asked request
	query, refusal := parseQuery(r.URL.RawQuery)
	if depth := strings.TrimSpace(query.Get("depth")); depth != "" {
		refusal = asked.setNumber("depth", depth)
	}
	answer := broadcast.Answer{Refusals: []*broadcast.Refusal{refusal}}
	if refusal == nil {
		answer = s.hub.Ask(broadcast.Query{Streams: streamsOf(query), Values: true, Depth: asked.Depth}, grant.Scope)
	}
	writeAnswer(w, answer, query, "streams", "depth")
}

// writeAnswer puts errors first, and a warning last. known are the parameters that the route takes.
func writeAnswer(w http.ResponseWriter, answer broadcast.Answer, query url.Values, known ...string) {
	objects, status := answer.Objects, http.StatusOK
	if len(objects) == 0 && len(answer.Refusals) > 0 {
		statuses := map[string]int{broadcast.UnknownStream: http.StatusNotFound, broadcast.Forbidden: http.StatusForbidden}
		status = cmp.Or(statuses[answer.Refusals[0].Code], http.StatusBadRequest)
	}
	for i, refusal := range answer.Refusals {
		objects = slices.Insert(objects, i, refusal.Encode(nil))
	}
	if warning := misread(query, known); warning != "" {
		objects = append(objects, codec.Warning(warning))
	}
	warn(w.Header(), suggest.Ignored(query, known...), answer.Hint)
	writeArray(w, status, objects)
}

func writeArray(w http.ResponseWriter, status int, objects [][]byte) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	body := net.Buffers{[]byte("[")}
	for i, object := range objects {
		if i > 0 {
			body = append(body, comma)
		}
		body = append(body, object)
	}
	body = append(body, []byte("]\n"))
	_, _ = body.WriteTo(w) // an error means that the client has gone
}

var comma = []byte(",")

// serveStream returns after the upgrade, which frees net/http's buffers and goroutine.
func (s *Server) serveStream(w http.ResponseWriter, r *http.Request, grant *access.Grant) {
	if !websocket.IsWebSocketUpgrade(r) {
		http.Error(w, "/v1/stream is a WebSocket; over plain HTTP use /v1/streams or /v1/snapshot?streams=…", http.StatusBadRequest)
		return
	}
	if err := s.admit(grant); err != nil {
		unavailable(w, err.Error())
		return
	}
	// The child starts first, so that a supervisor that is not running means 503 and no upgrade.
	c := &session{server: s, query: strings.Clone(r.URL.RawQuery)}
	if keyword(r.URL.Query().Get("encoding")) == protobufEncoding {
		c.protobuf = s.protobuf.NewWriter()
	}
	c.grant.Store(grant)
	c.upgrading.Add(1)
	defer c.upgrading.Done()
	if err := s.children.Start(c); err != nil {
		s.release(c)
		unavailable(w, "the server is not taking subscribers")
		return
	}
	taker := &hijacker{ResponseWriter: w}
	warnings := http.Header{}
	warn(warnings, suggest.Ignored(r.URL.Query(), streamParameters...))
	if ws, err := s.upgrader.Upgrade(taker, r, warnings); err == nil { // otherwise Upgrade has answered
		c.ws, c.socket, c.encrypted, c.input = ws, taker.socket, taker.encrypted, taker.input
	}
}

func unavailable(w http.ResponseWriter, why string) {
	w.Header().Set("Retry-After", retryAfter)
	http.Error(w, why, http.StatusServiceUnavailable)
}

// A hijacker finds the socket under a connection, or puts one on top if there is none.
type hijacker struct {
	http.ResponseWriter
	socket    *socket
	encrypted bool // TLS lies between the WebSocket and the socket
	input     *bufio.Reader
}

// inputSize is the least buffer that gorilla takes over from a hijacker. A longer request is read past it.
const inputSize = 257

func (h *hijacker) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffers, err := http.NewResponseController(h.ResponseWriter).Hijack()
	if err != nil {
		return nil, nil, err
	}
	if buffers.Reader.Buffered() == 0 { // or gorilla refuses the upgrade
		h.input = bufio.NewReaderSize(conn, inputSize)
		buffers = bufio.NewReadWriter(h.input, buffers.Writer)
	}
	under := conn
	if secure, ok := conn.(*tls.Conn); ok {
		under = secure.NetConn()
	}
	if found, ok := under.(*socket); ok {
		h.socket, h.encrypted = found, under != conn
		return conn, buffers, nil
	}
	h.socket = &socket{Conn: conn}
	return h.socket, buffers, nil
}
