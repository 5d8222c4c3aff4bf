package daemontest

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net"
	"testing"
	"time"
)

// SelfSigned returns a certificate for 127.0.0.1 and its key, in PEM.
func SelfSigned(t testing.TB) (cert, key []byte) {
	t.Helper()
	public, private, keyErr := ed25519.GenerateKey(nil)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	cert, certErr := x509.CreateCertificate(rand.Reader, template, template, public, private)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	if err := errors.Join(keyErr, certErr, err); err != nil {
		t.Fatal(err)
	}
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})
}
