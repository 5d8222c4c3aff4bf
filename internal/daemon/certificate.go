package daemon

import (
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/tickd/tickd/internal/access"
	"github.com/tickd/tickd/internal/config"
)

const certificatePoll = 500 * time.Millisecond

// A certificate is the last good pair that two files have held.
type certificate struct {
	files atomic.Pointer[config.TLSFiles]
	pair  atomic.Pointer[tls.Certificate]
	log   zerolog.Logger
}

// newCertificate returns nil for a listener with no TLS.
func newCertificate(files config.TLSFiles, listener string, log zerolog.Logger) *certificate {
	if files.TLSCert == "" {
		return nil
	}
	return &certificate{log: log.With().Str("listener", listener).Logger()}
}

// use names the files to follow. TLS is turned on or off only by a restart.
func (c *certificate) use(files config.TLSFiles) {
	if c != nil && files.TLSCert != "" {
		c.files.Store(&files)
	}
}

// config returns settings that always present the newest pair. They offer HTTP/1.1 alone, which
// WebSockets need.
func (c *certificate) config() (*tls.Config, error) {
	if err := c.refresh(); err != nil && c.pair.Load() == nil {
		return nil, fmt.Errorf("tls_cert and tls_key: %w", err)
	}
	return &tls.Config{
		NextProtos:     []string{"http/1.1"},
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return c.pair.Load(), nil },
	}, nil
}

func (c *certificate) refresh() error {
	files := c.files.Load()
	pair, err := access.LoadCertificate(files.TLSCert, files.TLSKey)
	if err != nil {
		return err
	}
	if old := c.pair.Swap(pair); old == nil || !slices.EqualFunc(old.Certificate, pair.Certificate, bytes.Equal) {
		c.log.Info().Time("expires", pair.Leaf.NotAfter).Msg("certificate loaded")
	}
	return nil
}

// follow polls, which also sees a swapped symlink and a mounted secret.
func (c *certificate) follow(ctx context.Context) error {
	poll := time.NewTicker(certificatePoll)
	defer poll.Stop()
	for reported := ""; ; {
		select {
		case <-ctx.Done():
			return nil
		case <-poll.C:
		}
		if err := c.refresh(); err == nil {
			reported = ""
		} else if err.Error() != reported {
			reported = err.Error()
			c.log.Warn().Err(err).Msg("certificate not loaded; serving the one before")
		}
	}
}
