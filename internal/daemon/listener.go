package daemon

import (
	"context"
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
	idleTimeout      = time.Minute
	// shutdownGrace is how long a request in progress may hold up a stop.
	shutdownGrace  = 2 * time.Second
	maxHeaderBytes = 256 << 10
)

// A listener is an HTTP server as a supervised child.
type listener struct {
	// name is that of its table in the config.
	name    string
	address string
	handler http.Handler
	wrap    func(net.Listener) net.Listener
	log     zerolog.Logger
}

func (l *listener) Serve(ctx context.Context) error {
	socket, err := new(net.ListenConfig).Listen(ctx, "tcp", l.address)
	if err != nil {
		return fmt.Errorf("%w; free the address, or change listen under [%s]", err, l.name)
	}
	l.address = socket.Addr().String() // a restart keeps the port that the system chose
	if l.wrap != nil {
		socket = l.wrap(socket)
	}
	// Any client can cause these lines, so they are rationed.
	noise := l.log.Sample(&zerolog.BurstSampler{Burst: 5, Period: time.Minute}).With().Str("listener", l.name).Str("level", "warn").Logger()
	server := &http.Server{
		Handler: l.handler, ErrorLog: stdlog.New(noise, "", 0),
		ReadTimeout: handshakeTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: maxHeaderBytes,
	}
	defer server.Close()

	l.log.Info().Str("listener", l.name).Str("address", l.address).Msg("listening")
	supervise.Go(ctx, func(context.Context) error { return server.Serve(socket) })
	supervise.Ready(ctx)
	<-ctx.Done()

	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	_ = server.Shutdown(grace) // Close cuts off whatever outlasts it
	return nil
}
