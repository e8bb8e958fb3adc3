package server

import (
	"sync"

	"github.com/recado-dev/recado/internal/secrets"
	"github.com/recado-dev/recado/internal/service"
	"github.com/recado-dev/recado/internal/service/auth"
	"github.com/recado-dev/recado/internal/service/catalog"
	"github.com/recado-dev/recado/internal/service/history"
	"github.com/recado-dev/recado/internal/service/idempotency"
	"github.com/recado-dev/recado/internal/service/subscriptions"
	"github.com/recado-dev/recado/internal/service/workspaces"
)

// serviceLayer is the use cases, which the APIs and the panel share.
type serviceLayer struct {
	auth          *auth.Service
	idempotency   *idempotency.Service
	catalog       *catalog.Service
	workspaces    *workspaces.Service
	subscriptions *subscriptions.Service
	history       *history.Service
	endLongPolls  func()
}

func (s *Server) wireServices() {
	deps := service.Dependencies{Store: s.store, Cache: s.cache, Egress: s.egress, Formats: s.formats, Clock: s.env.Clock}
	s.auth = &auth.Service{Dependencies: deps, PublicURL: s.settings.PublicURL}
	if s.settings.AdminKey != "" {
		s.auth.ConfiguredAdminKeyHash = secrets.HashToken(s.settings.AdminKey)
	}
	s.idempotency = &idempotency.Service{Dependencies: deps}
	s.catalog = &catalog.Service{Dependencies: deps}
	s.workspaces = &workspaces.Service{Dependencies: deps}
	s.subscriptions = &subscriptions.Service{Dependencies: deps, CanRevealSecrets: s.settings.RevealSecrets}
	shutdownStarted := make(chan struct{})
	s.history = &history.Service{Dependencies: deps, Auth: s.auth, ShutdownStarted: shutdownStarted}
	s.endLongPolls = sync.OnceFunc(func() { close(shutdownStarted) })
}
