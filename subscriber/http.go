package subscriber

import (
	"bufio"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/gorilla/websocket"

	"github.com/tickd/tickd/broadcast"
	"github.com/tickd/tickd/supervise"
)

// Handler serves /v1/stream, /v1/streams and /v1/snapshot.
func (s *Server) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /v1/stream", s.serveStream)
	mux.HandleFunc("GET /v1/streams", func(w http.ResponseWriter, _ *http.Request) {
		writeArray(w, http.StatusOK, s.hub.Statuses())
	})
	mux.HandleFunc("GET /v1/snapshot", s.serveSnapshot)
	for _, path := range []string{"/v1/streams", "/v1/snapshot"} {
		mux.HandleFunc("OPTIONS "+path, servePreflight)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Vary", "Origin")
		if !s.allowsOrigin(r) {
			http.Error(w, "this origin is not in [server] allowed_origins", http.StatusForbidden)
			return
		}
		if origin := r.Header.Get("Origin"); origin != "" {
			w.Header().Set("Access-Control-Allow-Origin", origin)
		}
		mux.ServeHTTP(w, r)
	})
}

func (s *Server) allowsOrigin(r *http.Request) bool {
	origin := r.Header.Get("Origin")
	if origin == "" {
		return true
	}
	if u, err := url.Parse(origin); err == nil && u.Host != "" && strings.EqualFold(u.Host, r.Host) {
		return true
	}
	return slices.ContainsFunc(s.settings.Load().AllowedOrigins, func(allowed string) bool {
		return allowed == "*" || strings.EqualFold(strings.TrimSuffix(allowed, "/"), origin)
	})
}

func servePreflight(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Access-Control-Allow-Methods", http.MethodGet)
	w.Header().Set("Access-Control-Allow-Headers", "Authorization")
	w.WriteHeader(http.StatusNoContent)
}

func (s *Server) serveSnapshot(w http.ResponseWriter, r *http.Request) {
	var objects [][]byte
	query, refusal := parseQuery(r.URL.RawQuery)
	if refusal == nil {
		objects, refusal = s.hub.Snapshot(streamsOf(query))
	}
	status := http.StatusOK
	if refusal != nil {
		if refusal.Code != broadcast.UnknownStream {
			status = http.StatusBadRequest
		} else if len(objects) == 0 {
			status = http.StatusNotFound
		}
		objects = slices.Insert(objects, 0, refusal.Encode(nil))
	}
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
func (s *Server) serveStream(w http.ResponseWriter, r *http.Request) {
	if !websocket.IsWebSocketUpgrade(r) {
		http.Error(w, "/v1/stream is a WebSocket; over plain HTTP use /v1/streams or /v1/snapshot?streams=…", http.StatusBadRequest)
		return
	}
	if !s.admit() {
		unavailable(w, "the server has reached max_subscribers")
		return
	}
	// The child starts first, so that a supervisor that is not running means 503 and no upgrade.
	c, upgraded := &session{server: s, query: strings.Clone(r.URL.RawQuery)}, make(chan struct{})
	defer close(upgraded)
	err := s.children.Start(supervise.Func(func(ctx context.Context) error {
		defer s.release(c)
		if <-upgraded; c.ws != nil {
			c.serve(ctx)
		}
		return nil
	}))
	if err != nil {
		s.release(c)
		unavailable(w, "the server is not taking subscribers")
		return
	}
	taker := &hijacker{ResponseWriter: w}
	if ws, err := s.upgrader.Upgrade(taker, r, nil); err == nil { // otherwise Upgrade has answered
		c.ws, c.socket, c.encrypted = ws, taker.socket, taker.encrypted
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
}

func (h *hijacker) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffers, err := http.NewResponseController(h.ResponseWriter).Hijack()
	if err != nil {
		return nil, nil, err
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
