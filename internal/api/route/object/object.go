// Package object is the object API, under /v1: the same subscriptions and deliveries as bare camelCase objects.
// It calls a subscription an endpoint.
package object

import (
	"github.com/recado-dev/recado/internal/api/route"
	"github.com/recado-dev/recado/internal/service/catalog"
	"github.com/recado-dev/recado/internal/service/history"
	"github.com/recado-dev/recado/internal/service/subscriptions"
	"github.com/recado-dev/recado/rest"
)

// API has the services that the routes call.
type API struct {
	Catalog       *catalog.Service
	Subscriptions *subscriptions.Service
	History       *history.Service
}

// Routes returns the dialect's routes.
func (a API) Routes() []route.Route {
	return route.Group("Object API", append(a.buildEndpointRoutes(), a.buildDeliveryRoutes()...)...)
}

func toListResponse[Model, Out any](
	r *route.Request, models []Model, toResponse func(*route.Request, Model) Out,
) rest.List[Out] {
	return rest.List[Out]{Object: "list", Data: route.ConvertAll(r, models, toResponse)}
}
