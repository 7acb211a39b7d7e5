// Package web is the one port: TLS, HTTP and the dashboard's files.
package web

import (
	"io/fs"
	"log/slog"
	"net/http"
	"path"
	"strings"
	"time"

	connectcors "connectrpc.com/cors"
	"github.com/klauspost/compress/gzhttp"
	"github.com/rs/cors"

	"github.com/patchlane/patchlane/gen/dashboard"
)

const contentSecurityPolicy = "default-src 'self'; base-uri 'none'; object-src 'none'; frame-ancestors 'none'; form-action 'self'"

// NewServer serves the API's routes with the dashboard under them, over HTTP/1.1 and HTTP/2.
func NewServer(mux *http.ServeMux, origins []string, logger *slog.Logger) *http.Server {
	mux.Handle("/", gzhttp.GzipHandler(http.HandlerFunc(serveDashboard)))
	var handler http.Handler = mux
	if len(origins) > 0 { // To this library, none would mean all.
		handler = cors.New(cors.Options{
			AllowedOrigins: origins,
			AllowedMethods: connectcors.AllowedMethods(),
			AllowedHeaders: append(connectcors.AllowedHeaders(), "Authorization"),
			ExposedHeaders: connectcors.ExposedHeaders(),
			MaxAge:         int(time.Hour.Seconds()),
		}).Handler(mux)
	}
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	protocols.SetHTTP2(true)
	protocols.SetUnencryptedHTTP2(true)
	return &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("X-Content-Type-Options", "nosniff")
			w.Header().Set("Cache-Control", "no-store")
			handler.ServeHTTP(w, r)
		}),
		Protocols:         &protocols,
		HTTP2:             &http.HTTP2Config{MaxConcurrentStreams: 4096, SendPingTimeout: time.Minute},
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(logger.Handler(), slog.LevelDebug),
	}
}

// serveDashboard answers a path that is no file with the page, which has routes of its own.
func serveDashboard(w http.ResponseWriter, r *http.Request) {
	name := strings.TrimPrefix(r.URL.Path, "/")
	if info, err := fs.Stat(dashboard.Files, name); err != nil || info.IsDir() {
		name = "index.html"
	}
	if (r.Method != http.MethodGet && r.Method != http.MethodHead) || (name == "index.html" && strings.HasPrefix(r.URL.Path, "/assets/")) {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Security-Policy", contentSecurityPolicy)
	w.Header().Set("Referrer-Policy", "no-referrer")
	if path.Dir(name) == "assets" {
		w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	}
	http.ServeFileFS(w, r, dashboard.Files, name)
}
