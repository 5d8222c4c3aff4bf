package admin

import (
	"net/http"

	"github.com/tickd/tickd/internal/access"
)

// Guard stands before the whole listener, so that no route can be added without it. It keeps out
// other sites' pages and, but for the health checks, whoever lacks the token.
func Guard(inForce func() *access.Policy, routes http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Frame-Options", "DENY")
		w.Header().Set("Referrer-Policy", "same-origin") // the URL may hold the token
		deny := func(status int, why string) {
			route(func(*http.Request) (int, any) { return status, failure{why} }).ServeHTTP(w, r)
		}
		policy := inForce()
		_, err := policy.Operator(r)
		switch {
		case fromAnotherSite(r):
			deny(http.StatusForbidden, "a page on another origin may not use the admin routes")
		case !policy.GuardsAdmin() && access.Rebindable(r):
			deny(http.StatusForbidden, "with no [admin] token, the admin listener answers only as localhost or an IP address; set a token to reach it by another name")
		case err != nil && r.URL.Path != "/healthz" && r.URL.Path != "/readyz":
			w.Header().Set("WWW-Authenticate", challenge(r))
			deny(http.StatusUnauthorized, err.Error())
		default:
			if policy.GuardsAdmin() && r.URL.Path == "/" && r.URL.Query().Has("token") {
				http.SetCookie(w, policy.Cookie(r)) // for the page's own files and requests
			}
			routes.ServeHTTP(w, r)
		}
	})
}

// challenge has a browser ask for the token, but not for a request that a page made by itself: it would
// ask anew for each of them.
func challenge(r *http.Request) string {
	if r.Header.Get("X-Requested-With") != "" || r.Header.Get("Origin") != "" {
		return `Bearer realm="tickd"`
	}
	return `Basic realm="tickd: any user name, and the admin token as the password", charset="UTF-8"`
}

// fromAnotherSite covers WebSockets and fetches, which name their Origin, and images and scripts,
// which do not. A link to the dashboard may be followed from anywhere.
func fromAnotherSite(r *http.Request) bool {
	if r.Header.Get("Origin") != "" {
		return !access.SameOrigin(r)
	}
	site := r.Header.Get("Sec-Fetch-Site")
	isLink := r.URL.Path == "/" && r.Header.Get("Sec-Fetch-Dest") == "document"
	return (site == "cross-site" || site == "same-site") && !isLink
}
