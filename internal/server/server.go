// Package server holds the configuration of a node, wires its components, and starts and stops them in order.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/recado-dev/recado/internal/api/middleware"
	"github.com/recado-dev/recado/internal/clock"
	"github.com/recado-dev/recado/internal/engine/egress"
	"github.com/recado-dev/recado/internal/engine/ingest"
	"github.com/recado-dev/recado/internal/engine/lease"
	"github.com/recado-dev/recado/internal/engine/outboxrelay"
	"github.com/recado-dev/recado/internal/storage/store"
)

// Environment holds the dependencies that are not settings. Tests replace the ones that have a default.
type Environment struct {
	Log     *slog.Logger
	Version string

	Clock    *clock.Clock
	Resolver egress.Resolver
	Leases   lease.Timing
}

// Server is a running node.
type Server struct {
	// URL is where the server listens, which differs from the public URL behind a proxy.
	URL string
	// NewAdminKey is the token generated at this start because no admin key existed. It is not stored.
	NewAdminKey string
	// ListenerErrors receives the error that ended the listener. The caller must then call Stop, which releases the
	// leases.
	ListenerErrors chan error

	settings Settings
	env      Environment

	listener net.Listener
	store    *store.Store
	egress   *egress.Client
	deliveryEngine
	publisher *ingest.Publisher
	serviceLayer
	apiMiddleware *middleware.Chain
	mux           *http.ServeMux
	http          *http.Server
	relays        []*outboxrelay.Relay
	monitoring    monitoring

	// The stages start from the last to the first, and stop from the first to the last.
	producerStage stage // the HTTP server and the loops that produce work
	dispatchStage stage // the dispatcher and the uptime heartbeat
	coreStage     stage // what the others depend on: the cache, the publisher and the leases
}

// Start returns once the server is accepting requests. Its errors include their remediation.
func Start(ctx context.Context, settings Settings, env Environment) (*Server, error) {
	env.Clock = cmp.Or(env.Clock, &clock.Clock{})
	env.Leases = cmp.Or(env.Leases, lease.DefaultTiming)
	s := &Server{settings: settings, env: env, mux: http.NewServeMux(), ListenerErrors: make(chan error, 1)}
	if err := s.wireComponents(ctx); err != nil {
		if s.listener != nil {
			s.listener.Close()
		}
		return nil, errors.Join(err, s.closeResources())
	}
	leasesReady := make(chan struct{})
	s.coreStage.add(func(ctx context.Context) { s.leases.Run(ctx, s.dispatcher, func() { close(leasesReady) }) })
	s.coreStage.start(ctx)
	<-leasesReady
	s.dispatchStage.start(ctx)
	s.producerStage.start(ctx)
	s.serveHTTP()
	return s, nil
}

func (s *Server) wireComponents(ctx context.Context) (err error) {
	if err := s.openResources(ctx); err != nil {
		return err
	}
	s.wireDelivery()
	s.wireIngest()
	s.wireJobsAndRetention()
	s.wireServices()
	s.wireAPI()
	for _, wire := range []func(context.Context) error{
		s.workspaces.EnsureSystemWorkspace, s.applyCatalogFile,
		s.wireOutboxRelays, s.wireNotifications, s.wireMonitoring, s.wirePanel,
	} {
		if err := wire(ctx); err != nil {
			return err
		}
	}
	// Polling must begin before a shard's backlog is scanned, or another node's event could be missed by both.
	if _, err := s.cache.GetCatalog(ctx); err != nil {
		return err
	}
	// Last, because a start that failed after this would lose the only copy of the token.
	s.NewAdminKey, err = s.auth.EnsureAdminKey(ctx)
	return err
}

// openResources validates the settings, opens the database and binds the listen address.
func (s *Server) openResources(ctx context.Context) error {
	if err := s.settings.validate(); err != nil {
		return err
	}
	egressOptions, err := s.settings.buildEgressOptions()
	if err != nil {
		return err
	}
	egressOptions.Resolver = s.env.Resolver
	s.egress = egress.New(egressOptions)

	storeOptions, err := s.settings.BuildStoreOptions(s.settings.MasterKeys)
	if err != nil {
		return err
	}
	storeOptions.Log = s.env.Log
	if s.store, err = store.Open(ctx, storeOptions); err != nil {
		return err
	}
	if s.listener, err = new(net.ListenConfig).Listen(ctx, "tcp", s.settings.Listen); err != nil {
		return fmt.Errorf("%w; stop what uses that port, or choose another address with --listen", err)
	}
	s.URL = formatLocalURL(s.listener.Addr())
	s.settings.PublicURL = cmp.Or(s.settings.PublicURL, s.URL)
	return nil
}

func formatLocalURL(address net.Addr) string {
	host, port, _ := net.SplitHostPort(address.String()) // a TCP address always has both
	if net.ParseIP(host).IsUnspecified() {
		host = "localhost"
	}
	return "http://" + net.JoinHostPort(host, port)
}

// Stop lets the requests and attempts in flight finish, within the shutdown timeout, records them, and releases the
// node's leases. Deliveries that had not started stay queued.
func (s *Server) Stop(ctx context.Context) error {
	ctx = context.WithoutCancel(ctx)
	s.producerStage.cancel()
	s.dispatchStage.cancel()
	s.leases.BeginHandover()
	s.endLongPolls()
	s.stopHTTP(ctx)
	s.producerStage.stop()
	s.dispatchStage.stop()
	s.coreStage.stop()

	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	if err := s.leases.ReleaseAll(ctx); err != nil {
		s.env.Log.Warn("cannot release this node's leases; they will expire", "error", err)
	}
	return s.closeResources()
}

func (s *Server) closeResources() error {
	for _, relay := range s.relays {
		relay.Close()
	}
	if s.store == nil {
		return nil
	}
	s.egress.Close()
	return s.store.Close()
}
