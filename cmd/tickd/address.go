package main

import (
	"fmt"
	"net/url"
	"strings"
)

// httpURL reads the address that a flag gave: host:port, or an http or ws URL.
func httpURL(flag, typed string) (*url.URL, error) {
	typed = strings.TrimSpace(typed)
	if !strings.Contains(typed, "://") {
		typed = "http://" + typed
	}
	// The text is not repeated in an error, since it may hold a token.
	u, err := url.Parse(typed)
	if err != nil || u.Host == "" {
		return nil, misuse(fmt.Errorf("--%s is not an address; write host:port or http://host:port", flag))
	}
	scheme, known := map[string]string{"http": "http", "ws": "http", "https": "https", "wss": "https"}[u.Scheme]
	if !known {
		return nil, misuse(fmt.Errorf("--%s has the scheme %q; use http, https, ws or wss", flag, u.Scheme))
	}
	u.Scheme, u.Path = scheme, strings.TrimRight(u.Path, "/")
	return u, nil
}
