// Package api assembles the HTTP API. Each dialect (admin, customer, object) is a package that returns a table of
// routes, which only translate between JSON and a service. The tables drive both the router and the OpenAPI document.
package api

import (
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/recado-dev/recado/internal/api/middleware"
	"github.com/recado-dev/recado/internal/api/openapi"
	"github.com/recado-dev/recado/internal/api/route"
	"github.com/recado-dev/recado/internal/apperror"
	"github.com/recado-dev/recado/internal/webhook/format"
)

// Mount adds the routes, /openapi.json and /docs to mux, and a 404 for every path that nothing else handles.
func Mount(
	mux *http.ServeMux, chain *middleware.Chain, routes []route.Route, formats *format.Registry, version string,
) {
	for _, r := range routes {
		mux.Handle(r.Method+" "+r.Path, chain.NewHandler(&r))
	}
	// Built on first use, so that startup does not pay for it.
	buildDocument := sync.OnceValues(func() ([]byte, error) { return openapi.BuildDocument(routes, formats, version) })
	mux.HandleFunc("GET /openapi.json", func(w http.ResponseWriter, r *http.Request) {
		document, err := buildDocument()
		if err != nil {
			chain.WriteError(w, r, err)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		_, _ = w.Write(document) // it fails only if the client has disconnected
	})
	openapi.MountViewer(mux)
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		chain.WriteError(w, r, apperror.NewError(apperror.CodeNotFound,
			"No route for %.10s %.200s; %s", r.Method, r.URL.EscapedPath(), suggestRoute(mux, r)))
	})
}

// suggestRoute returns a hint for a request that has only the wrong method or a trailing slash.
func suggestRoute(mux *http.ServeMux, r *http.Request) string {
	probe := r.Clone(r.Context())
	probe.URL.Path = strings.TrimSuffix(r.URL.Path, "/")
	methods := []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete}
	methods = slices.DeleteFunc(methods, func(method string) bool {
		probe.Method = method
		_, pattern := mux.Handler(probe)
		return !strings.HasPrefix(pattern, method)
	})
	switch {
	case len(methods) == 0 || probe.URL.Path == "":
		return "the routes are listed at /docs"
	case probe.URL.Path != r.URL.Path:
		return "leave out the final slash"
	default:
		return "that path takes " + strings.Join(methods, ", ")
	}
}
