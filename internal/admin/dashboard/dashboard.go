// Package dashboard serves the operator's page, from files built into the program.
package dashboard

import (
	"embed"
	"io/fs"
	"net/http"
	"strings"
	"time"

	"github.com/tickd/tickd/clients/js"
)

//go:embed index.html assets
var files embed.FS

// policy allows the page its own files and routes alone, and no way to turn text into markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// Mount adds the page at /, and its files under /assets/.
func Mount(mux *http.ServeMux) {
	serve := func(pattern, name, text string) {
		mux.HandleFunc("GET "+pattern, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Security-Policy", policy)
			w.Header().Set("X-Content-Type-Options", "nosniff")
			w.Header().Set("Cache-Control", "no-cache")
			http.ServeContent(w, r, name, time.Time{}, strings.NewReader(text))
		})
	}
	serve("/assets/tickd.js", "tickd.js", js.Module)
	_ = fs.WalkDir(files, ".", func(name string, _ fs.DirEntry, _ error) error { // embedded files always read
		if text, err := files.ReadFile(name); name == "index.html" {
			serve("/{$}", name, string(text))
		} else if err == nil { // not a folder
			serve("/"+name, name, string(text))
		}
		return nil
	})
}
