package admin

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/tickd/tickd/internal/suggest"
)

const (
	clientTimeout = 10 * time.Second
	maxAnswer     = 64 << 20
)

// A NotFoundError is the daemon's word that it has no such route or child.
type NotFoundError string

func (e NotFoundError) Error() string { return string(e) }

// A Client calls the admin routes of the daemon at URL.
type Client struct {
	URL *url.URL
	// Token is the [admin] token, if the daemon has one.
	Token string
	// Authorities are those that may sign the listener's certificate, or nil for the system's.
	Authorities *x509.CertPool
}

// Get decodes the answer of a route, such as /v1/tree, into answer.
func (c Client) Get(ctx context.Context, route string, answer any) error {
	return c.call(ctx, http.MethodGet, c.URL.JoinPath(route), answer)
}

// Control does something to the child at path.
func (c Client) Control(ctx context.Context, action Action, path string) (result Outcome, err error) {
	target := c.URL.JoinPath("/v1/tree", string(action))
	target.RawQuery = url.Values{"path": {path}}.Encode()
	err = c.call(ctx, http.MethodPost, target, &result)
	return result, err
}

// Statuses returns the objects of /v1/streams for the names and patterns, which may include errors, and
// what the daemon says of patterns that match nothing.
func (c Client) Statuses(ctx context.Context, names []string) (objects []json.RawMessage, warnings []string, err error) {
	target := c.URL.JoinPath("/market/v1/streams")
	target.RawQuery = url.Values{"streams": {strings.Join(names, ",")}}.Encode()
	err = c.exchange(ctx, http.MethodGet, target, func(response *http.Response) error {
		if response.StatusCode == http.StatusNotFound { // every name is unknown, and the objects say so
			response.StatusCode = http.StatusOK
		}
		warnings = response.Header.Values(suggest.WarningHeader)
		return readAnswer(response, target, &objects)
	})
	return objects, warnings, err
}

func (c Client) call(ctx context.Context, method string, target *url.URL, answer any) error {
	return c.exchange(ctx, method, target, func(response *http.Response) error { return readAnswer(response, target, answer) })
}

func (c Client) exchange(ctx context.Context, method string, target *url.URL, read func(*http.Response) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, clientTimeout, fmt.Errorf("nothing came within %v", clientTimeout))
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, target.String(), nil)
	if err != nil {
		return err
	}
	if c.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.Token)
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: &tls.Config{RootCAs: c.Authorities}, DisableKeepAlives: true}
	response, err := (&http.Client{Transport: transport}).Do(request)
	if err != nil {
		return explainNoAnswer(target.Host, errors.Unwrap(err))
	}
	defer response.Body.Close()
	return read(response)
}

func readAnswer(response *http.Response, target *url.URL, answer any) error {
	body := json.NewDecoder(io.LimitReader(response.Body, maxAnswer))
	if response.StatusCode == http.StatusOK {
		if err := body.Decode(answer); err != nil {
			return fmt.Errorf("%s does not answer like tickd's admin listener: %w", target.Host, err)
		}
		return nil
	}
	if response.StatusCode == http.StatusUnauthorized {
		return fmt.Errorf("%s answered %s; give its [admin] token in TICKD_ADMIN_TOKEN or with --token", target.Host, response.Status)
	}
	if response.Header.Get("Retry-After") != "" {
		return fmt.Errorf("%s answered %s; try again shortly", target.Host, response.Status)
	}
	var refusal failure
	if body.Decode(&refusal) != nil || refusal.Error == "" {
		if response.StatusCode == http.StatusBadRequest && target.Scheme == "http" {
			return fmt.Errorf("%s answered %s; if it has TLS, write --admin https://%[1]s", target.Host, response.Status)
		}
		return fmt.Errorf("%s answered %s; is that tickd's admin listener?", target.Host, response.Status)
	}
	if response.StatusCode == http.StatusNotFound {
		return NotFoundError(refusal.Error)
	}
	return errors.New(refusal.Error)
}

func explainNoAnswer(host string, err error) error {
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return fmt.Errorf("%s is not trusted; use a name that its certificate has, and give a private authority's certificate with --ca (%w)", host, err)
	}
	if errors.Is(err, http.ErrSchemeMismatch) {
		return fmt.Errorf("%s has no TLS; write --admin http://%[1]s", host)
	}
	return fmt.Errorf("no answer from %s; is tickd running, with its admin listener there? (%w)", host, err)
}
