// Package admin is the platform's API, under /admin/v1.
package admin

import (
	"slices"

	"github.com/recado-dev/recado/internal/api/route"
	"github.com/recado-dev/recado/internal/engine/ingest"
	"github.com/recado-dev/recado/internal/service/auth"
	"github.com/recado-dev/recado/internal/service/catalog"
	"github.com/recado-dev/recado/internal/service/workspaces"
)

// API has the services that the routes call.
type API struct {
	Publisher  *ingest.Publisher
	Catalog    *catalog.Service
	Workspaces *workspaces.Service
	Auth       *auth.Service
}

// Routes returns the dialect's routes.
func (a API) Routes() []route.Route {
	return slices.Concat(
		a.buildPublishRoutes(), a.buildCatalogRoutes(), a.buildWorkspaceRoutes(), a.buildMemberRoutes(),
		a.buildKeyRoutes(), a.buildAdminKeyRoutes(),
	)
}
