package main

import (
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/tickd/tickd/internal/admin"
)

const (
	adminTokenVariable = "TICKD_ADMIN_TOKEN"
	adminCAVariable    = "TICKD_ADMIN_CA"
)

func withAdminFlags(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().String("admin", "http://127.0.0.1:8081", "the admin listener's `URL`, or host:port")
	cmd.Flags().String("token", "", "the admin `TOKEN` (default $"+adminTokenVariable+", which other users cannot see)")
	cmd.Flags().String("ca", "", "for https, trust the certificates in this PEM `FILE` (default $"+adminCAVariable+", or the system's)")
	return cmd
}

func adminClient(cmd *cobra.Command) (admin.Client, error) {
	u, err := adminURL(cmd.Flag("admin").Value.String())
	token := strings.TrimSpace(cmp.Or(cmd.Flag("token").Value.String(), os.Getenv(adminTokenVariable)))
	if strings.ContainsFunc(token, unicode.IsControl) {
		err = misuse(errors.New("the token holds a line break or another control character"))
	}
	authorities, unread := readAuthorities(cmp.Or(cmd.Flag("ca").Value.String(), os.Getenv(adminCAVariable)))
	if err == nil && cmd.Flag("ca").Changed && u.Scheme != "https" { // or the token would go out in the clear
		err = misuse(fmt.Errorf("--ca is for a listener with TLS; write --admin https://%s", u.Host))
	}
	return admin.Client{URL: u, Token: token, Authorities: authorities}, cmp.Or(err, unread)
}

// readAuthorities returns nil, for the system's, if no file is named.
func readAuthorities(path string) (*x509.CertPool, error) {
	if path == "" {
		return nil, nil
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, misuse(fmt.Errorf("cannot read the authority's certificate: %w", err))
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(content) {
		return nil, misuse(fmt.Errorf("%s holds no certificate in PEM", path))
	}
	return pool, nil
}

// adminURL reads host:port, or an http or ws URL.
func adminURL(typed string) (*url.URL, error) {
	typed = strings.TrimSpace(typed)
	if !strings.Contains(typed, "://") {
		typed = "http://" + typed
	}
	// The text is not repeated in an error, since it may hold a token.
	u, err := url.Parse(typed)
	if err != nil || u.Host == "" {
		return nil, misuse(errors.New("--admin is not an address; write host:port or http://host:port"))
	}
	scheme, known := map[string]string{"http": "http", "ws": "http", "https": "https", "wss": "https"}[u.Scheme]
	if !known {
		return nil, misuse(fmt.Errorf("--admin has the scheme %q; use http, https, ws or wss", u.Scheme))
	}
	u.Scheme, u.Path = scheme, strings.TrimRight(u.Path, "/")
	return u, nil
}
