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

// HostName returns the name or address that the request was sent to, in lower case.
func HostName(r *http.Request) string { return strings.ToLower((&url.URL{Host: r.Host}).Hostname()) }

// Rebindable reports whether the request was sent to a name that a stranger's DNS could have
// pointed here, making the stranger's page look like one of our own. Over TLS that cannot be, since
// a browser would refuse our certificate for the stranger's name.
func Rebindable(r *http.Request) bool {
	host := HostName(r)
	_, notIP := netip.ParseAddr(host)
	return r.TLS == nil && notIP != nil && host != "" && host != "localhost" && !strings.HasSuffix(host, ".localhost")
}
