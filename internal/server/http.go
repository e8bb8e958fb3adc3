package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/recado-dev/recado/internal/api/middleware"
)

func (s *Server) serveHTTP() {
	s.http = &http.Server{
		Handler:           http.HandlerFunc(s.serveRequest),
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       time.Minute, // longer than a long poll, which it would otherwise cancel
		WriteTimeout:      90 * time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    32 << 10,
		ConnState:         s.monitoring.listener.trackState,
		ErrorLog:          slog.NewLogLogger(s.env.Log.Handler(), slog.LevelError),
	}
	s.producerStage.running.Go(func() {
		if err := s.http.Serve(s.monitoring.listener); !errors.Is(err, http.ErrServerClosed) {
			s.env.Log.Error("the HTTP server has stopped", "error", err)
			s.ListenerErrors <- fmt.Errorf("the listener on %s failed: %w", s.settings.Listen, err)
		}
	})
}

func (s *Server) serveRequest(w http.ResponseWriter, r *http.Request) {
	response := &statusWriter{w, http.StatusOK}
	if s.env.Log.Enabled(r.Context(), slog.LevelDebug) {
		id := middleware.EnsureRequestID(w)
		startedAt := time.Now()
		defer func() {
			// Log the route's pattern, because a path or a query may hold a token.
			s.env.Log.Debug("request",
				"request_id", id, "route", r.Pattern, "status", response.status, "ms", time.Since(startedAt).Milliseconds())
		}()
	}
	s.mux.ServeHTTP(response, r)
	s.monitoring.monitor.ObserveResponse(response.status)
}

type statusWriter struct {
	http.ResponseWriter
	status int
}

func (w *statusWriter) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

// Unwrap is for [http.ResponseController].
func (w *statusWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (s *Server) stopHTTP(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, time.Duration(s.settings.ShutdownTimeout))
	defer cancel()
	if s.http.Shutdown(ctx) != nil {
		s.http.Close()
	}
}
