// Package customer is the customers' API, under /api/v1.
package customer

import (
	"slices"

	"github.com/recado-dev/recado/internal/api/route"
	"github.com/recado-dev/recado/internal/service/catalog"
	"github.com/recado-dev/recado/internal/service/history"
	"github.com/recado-dev/recado/internal/service/subscriptions"
)

// API has the services that the routes call.
type API struct {
	Catalog       *catalog.Service
	Subscriptions *subscriptions.Service
	History       *history.Service
}

// Routes returns the dialect's routes.
func (a API) Routes() []route.Route {
	return slices.Concat(
		a.buildSubscriptionRoutes(), a.buildDeliveryRoutes(), a.buildFeedRoutes(), a.buildNotificationRoutes(),
	)
}
