package server

import (
	"slices"

	"github.com/recado-dev/recado/internal/api"
	"github.com/recado-dev/recado/internal/api/middleware"
	"github.com/recado-dev/recado/internal/api/route/admin"
	"github.com/recado-dev/recado/internal/api/route/customer"
	"github.com/recado-dev/recado/internal/api/route/object"
)

func (s *Server) wireAPI() {
	s.apiMiddleware = middleware.NewChain(s.auth, s.idempotency, s.env.Log)
	routes := slices.Concat(
		admin.API{Publisher: s.publisher, Catalog: s.catalog, Workspaces: s.workspaces, Auth: s.auth}.Routes(),
		customer.API{Catalog: s.catalog, Subscriptions: s.subscriptions, History: s.history}.Routes(),
		object.API{Catalog: s.catalog, Subscriptions: s.subscriptions, History: s.history}.Routes(),
	)
	api.Mount(s.mux, s.apiMiddleware, routes, s.formats, s.env.Version)
}
