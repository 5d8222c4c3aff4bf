package daemon

import (
	"context"
	"crypto/tls"
	"fmt"
	stdlog "log"
	"net"
	"net/http"
	"time"

	"github.com/rs/zerolog"

	"github.com/tickd/tickd/supervise"
)

const (
	handshakeTimeout = 10 * time.Second
	// answerTimeout frees what is held for a client that does not read. WebSockets are not subject to it.
	answerTimeout = 30 * time.Second
	idleTimeout   = time.Minute
	// shutdownGrace is how long a request in progress may hold up a stop.
	shutdownGrace  = 2 * time.Second
	maxHeaderBytes = 256 << 10
)

// A listener is an HTTP server as a supervised child.
type listener struct {
	// name is that of its table in the config.
	name    string
	address string
	// purpose tells the log's reader what is served here, at a URL of this path and, without TLS, this scheme.
	purpose, scheme, path string

	handler http.Handler
	wrap    func(net.Listener) net.Listener
	log     zerolog.Logger
	quota   quota
	// certificate is nil without TLS.
	certificate *certificate
}

func (l *listener) Serve(ctx context.Context) error {
	socket, err := l.listen(ctx)
	if err != nil {
		return err
	}
	// Any client can cause these lines, so they are sampled.
	noise := l.log.Sample(&zerolog.BurstSampler{Burst: 5, Period: time.Minute}).With().Str("listener", l.name).Str("level", "warn").Logger()
	server := &http.Server{
		Handler: l.handler, ErrorLog: stdlog.New(noise, "", 0),
		ReadTimeout: handshakeTimeout, WriteTimeout: answerTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: maxHeaderBytes,
	}
	defer server.Close()

	scheme := l.scheme
	if l.certificate != nil {
		scheme += "s"
	}
	l.log.Info().Str("listener", l.name).Str("address", l.address).Bool("tls", l.certificate != nil).
		Msgf("serving %s at %s://%s%s", l.purpose, scheme, l.address, l.path)
	supervise.Go(ctx, func(context.Context) error { return server.Serve(socket) })
	supervise.Ready(ctx)
	<-ctx.Done()

	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	_ = server.Shutdown(grace) // Close cuts off whatever outlasts it
	return nil
}

// listen stacks the layers, from the wire up: the gate, wrap, and TLS if there is any.
func (l *listener) listen(ctx context.Context) (_ net.Listener, err error) {
	var secure *tls.Config
	if l.certificate != nil {
		if secure, err = l.certificate.config(); err != nil {
			return nil, err
		}
		supervise.Go(ctx, l.certificate.follow)
	}
	socket, err := new(net.ListenConfig).Listen(ctx, "tcp", l.address)
	if err != nil {
		return nil, fmt.Errorf("%w; free the address, or change listen under [%s]", err, l.name)
	}
	l.address = socket.Addr().String() // a restart keeps the port that the system chose
	socket = l.wrap(&gate{TCPListener: socket.(*net.TCPListener), ctx: ctx, quota: &l.quota, tls: secure})
	if secure != nil {
		socket = tls.NewListener(socket, secure)
	}
	return socket, nil
}
