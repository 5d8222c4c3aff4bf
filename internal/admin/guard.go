package admin

import "net/http"

// WithMarket adds the subscriber routes under /market, for the dashboard.
func WithMarket(routes, market http.Handler) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/", routes)
	mux.Handle("/market/", http.StripPrefix("/market", market))
	return mux
}
