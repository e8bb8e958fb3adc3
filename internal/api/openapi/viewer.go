package openapi

import (
	"embed"
	"net/http"

	"github.com/swaggest/swgui/v5emb"
)

// viewerCSP allows only this server's scripts and requests. Swagger UI sets inline styles.
const viewerCSP = "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; " +
	"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

//go:embed viewer.html viewer.js
var viewerFiles embed.FS

// MountViewer serves Swagger UI at /docs, from files embedded in the binary.
func MountViewer(mux *http.ServeMux) {
	for path, name := range map[string]string{"/docs": "viewer.html", "/docs/viewer.js": "viewer.js"} {
		mux.HandleFunc("GET "+path, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Security-Policy", viewerCSP)
			http.ServeFileFS(w, r, viewerFiles, name)
		})
	}
	// Only the library's assets are mounted: its own page needs an inline script.
	assets := v5emb.New("", "", "/docs/")
	mux.Handle("GET /docs/swagger-ui.css", assets)
	mux.Handle("GET /docs/swagger-ui-bundle.js", assets)
}
