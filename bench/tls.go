//go:build linux

package main

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// withTLS writes a certificate for 127.0.0.1 into dir, and returns tickd's config amended to use it.
func withTLS(config, dir string) (string, *tls.Config, error) {
	donor := httptest.NewTLSServer(nil)
	donor.Close()
	key, err := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	if err != nil {
		return "", nil, err
	}
	path := filepath.Join(dir, "tls.pem")
	both := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	trust := &tls.Config{RootCAs: x509.NewCertPool(), ServerName: "127.0.0.1"}
	trust.RootCAs.AddCert(donor.Certificate())
	config = strings.Replace(config, "[server]\n", fmt.Sprintf("[server]\ntls_cert = %q\ntls_key = %[1]q\n", path), 1)
	return config, trust, os.WriteFile(path, both, 0o600)
}

// A wire lies under TLS. It blocks for the handshake, and then reads a socket's descriptor directly.
type wire struct {
	net.Conn
	socket *socket
}

func (w *wire) Read(p []byte) (int, error) {
	if w.socket == nil {
		return w.Conn.Read(p)
	}
	n, err := syscall.Read(w.socket.fd, p) // TLS takes EAGAIN for a temporary error, and can go on
	if n == 0 && err == nil {
		err = errClosed
	}
	return max(n, 0), err
}

func (w *wire) Write(p []byte) (int, error) {
	if w.socket == nil {
		return w.Conn.Write(p)
	}
	n, err := syscall.Write(w.socket.fd, p) // requests are far smaller than the socket's buffer
	return max(n, 0), err
}

// readTLS goes on until the socket is empty, since epoll cannot see what TLS has buffered.
func (s *socket) readTLS(scratch []byte) error {
	for {
		n, err := s.tls.Read(scratch)
		if err := s.take(scratch[:n]); err != nil {
			return err
		}
		if errors.Is(err, syscall.EAGAIN) || errors.Is(err, syscall.EINTR) {
			return nil
		} else if err != nil {
			return err
		}
	}
}
