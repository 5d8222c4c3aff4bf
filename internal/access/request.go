package access

import (
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

// presented returns the request's token, or "".
func presented(r *http.Request) string {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return strings.TrimSpace(r.URL.Query().Get("token"))
}

// SameOrigin reports whether the request's Origin is the host that it was sent to.
func SameOrigin(r *http.Request) bool {
	origin, err := url.Parse(r.Header.Get("Origin"))
	return err == nil && origin.Host != "" && strings.EqualFold(origin.Host, r.Host)
}

// Rebindable reports whether the request was sent to a name that a stranger's DNS could have
// pointed here, making the stranger's page look like one of our own.
func Rebindable(r *http.Request) bool {
	host := (&url.URL{Host: r.Host}).Hostname()
	_, notIP := netip.ParseAddr(host)
	return notIP != nil && host != "" && !strings.EqualFold(host, "localhost")
}
