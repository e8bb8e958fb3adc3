package server

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/recado-dev/recado/internal/telemetry"
	"github.com/recado-dev/recado/internal/webhook"
)

const (
	minConnections   = 16
	readinessTimeout = 2 * time.Second
)

// OperationSettings holds the flags for logging and for resource limits.
type OperationSettings struct {
	LogFormat      string     `default:"text" enum:"text,json" help:"text or json."`
	LogLevel       slog.Level `default:"info" help:"debug (which logs every request), info, warn or error."`
	MaxConnections int        `default:"4096" help:"Clients' connections. Past this, idle and slow ones are closed. A low limit on open files lowers it."`
	MinFreeMB      uint32     `name:"min-free-mb" default:"256" help:"New events are rejected while the disk of --data-dir has fewer megabytes free."`
}

// NewLogger returns the logger that the settings specify.
func (o OperationSettings) NewLogger(w io.Writer) *slog.Logger {
	return telemetry.NewLogger(w, o.LogFormat, o.LogLevel)
}

// monitoring holds the monitor and the resource usage that it reports.
type monitoring struct {
	monitor       *telemetry.Monitor
	listener      *limitListener
	freeDiskBytes atomic.Int64
}

func (m *monitoring) observeAttempt(attempt *webhook.Attempt, startDelay time.Duration) {
	m.monitor.ObserveAttempt(attempt, startDelay)
}

// wireMonitoring adds the connection limit, the disk guard, the metrics and the health checks.
func (s *Server) wireMonitoring(ctx context.Context) error {
	if s.settings.MaxConnections < minConnections {
		return errors.New("--max-connections must be at least 16; the default is 4096")
	}
	m := &s.monitoring
	fileLimit := getOpenFileLimit()
	m.listener = newLimitListener(s.listener, computeConnectionLimit(s.settings.MaxConnections, fileLimit), s.env.Log)
	if m.listener.limit < s.settings.MaxConnections {
		s.env.Log.Warn("the limit on open files is low; raise it with ulimit -n or LimitNOFILE",
			"files", fileLimit, "max_connections", m.listener.limit)
	}
	options := telemetry.Options{
		Store: s.store, Clock: s.env.Clock, Relays: s.relays, Version: s.env.Version,
		AcceptedCount: s.publisher.AcceptedCount, SuspensionError: s.publisher.SuspensionError,
		InFlightCount: s.dispatcher.InFlightCount, LocalFailureCount: s.dispatcher.LocalFailureCount,
		ConnectionCount: m.listener.connectionCount, ShedConnectionCount: m.listener.shedCount.Load,
	}
	if !s.settings.isClustered() {
		s.checkDiskSpace(ctx)
		s.producerStage.add(s.runDiskGuard)
		options.FreeDiskBytes = m.freeDiskBytes.Load
	}
	m.monitor = telemetry.New(options)
	s.producerStage.add(m.monitor.Run)

	s.mux.Handle("GET /metrics", s.apiMiddleware.RequireAdmin(m.monitor.MetricsHandler()))
	s.mux.HandleFunc("GET /healthz", writeOK)
	s.mux.HandleFunc("GET /readyz", s.handleReadiness)
	return nil
}

func writeOK(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") }

func (s *Server) handleReadiness(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), readinessTimeout)
	defer cancel()
	err := s.publisher.SuspensionError()
	if err == nil {
		_, err = s.store.Read(ctx).GetCatalogRevision()
	}
	if err != nil {
		s.apiMiddleware.WriteError(w, r, err)
		return
	}
	writeOK(w, r)
}
