package metrics

import (
	"net/http"
	"net/http/pprof"
)

// ProfilesPath is where Profiles must be served.
const ProfilesPath = "/debug/pprof/"

// Profiles serves Go's profiles. The handlers extend the server's write timeout by as long as a
// profile runs.
func Profiles() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc(ProfilesPath, pprof.Index)
	mux.HandleFunc(ProfilesPath+"profile", pprof.Profile)
	mux.HandleFunc(ProfilesPath+"trace", pprof.Trace)
	mux.HandleFunc(ProfilesPath+"symbol", pprof.Symbol)
	mux.HandleFunc(ProfilesPath+"cmdline", pprof.Cmdline)
	return mux
}
