package access

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"errors"
	"os"
)

// LoadCertificate reads a chain and its key from PEM files.
func LoadCertificate(certFile, keyFile string) (*tls.Certificate, error) {
	chain, certErr := os.ReadFile(certFile)
	key, keyErr := os.ReadFile(keyFile)
	if err := cmp.Or(certErr, keyErr); err != nil {
		return nil, err
	}
	// crypto/tls would pass over the broken end, and serve a chain that clients cannot verify.
	if bytes.Count(chain, []byte("-----")) != 4*bytes.Count(chain, []byte("-----BEGIN")) {
		return nil, errors.New("the certificate file is cut short")
	}
	pair, err := tls.X509KeyPair(chain, key)
	if err != nil {
		return nil, err
	}
	return &pair, nil
}
