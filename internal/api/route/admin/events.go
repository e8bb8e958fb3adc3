package admin

import (
	"net/http"
	"reflect"
	"strconv"

	"github.com/recado-dev/recado/internal/api/route"
	"github.com/recado-dev/recado/internal/apperror"
	"github.com/recado-dev/recado/internal/engine/ingest"
	"github.com/recado-dev/recado/internal/service"
	"github.com/recado-dev/recado/internal/webhook"
	"github.com/recado-dev/recado/rest"
)

func (a API) buildPublishRoutes() []route.Route {
	return route.Group("Publishing",
		handlePublish[rest.EventInput](
			route.New("publishEvent", http.MethodPost, "/admin/v1/events", "Publish an event").
				WithBodyLimit(webhook.MaxEventBytes), a.publishEvent),
		handlePublish[rest.BatchInput](
			route.New("publishBatch", http.MethodPost, "/admin/v1/events/batch", "Publish events, all or none").
				WithBodyLimit(webhook.MaxBatchBytes), a.publishBatch),
	)
}

// handlePublish sets a handler that decodes its own body. In is only for the OpenAPI document.
func handlePublish[In, Out any](r route.Route, publish func(*route.Request) (Out, error)) route.Route {
	r = r.WithStatus(http.StatusAccepted).WithErrors(apperror.CodeIdempotencyConflict)
	r.AllowsPublishOnlyKey = true
	r.RequestType, r.ResponseType = reflect.TypeFor[In](), reflect.TypeFor[rest.Response[Out]]()
	r.Handle = func(request *route.Request) (any, error) {
		data, err := publish(request)
		return &rest.Response[Out]{Data: data}, err
	}
	return r
}

func (a API) publishEvent(r *route.Request) (rest.Receipt, error) {
	event, err := ParseEvent(r.RawBody)
	if err != nil {
		return rest.Receipt{}, err
	}
	if key := r.Header.Get(route.IdempotencyHeader); event.IdempotencyKey == "" {
		event.IdempotencyKey = key
	} else if key != "" && key != event.IdempotencyKey {
		return rest.Receipt{}, apperror.InvalidField("idempotency_key", "invalid_string",
			"Differs from the %s header; give one of the two", route.IdempotencyHeader)
	}
	receipt, err := a.Publisher.Publish(r.Context(), event)
	return toReceiptResponse(receipt), err
}

func (a API) publishBatch(r *route.Request) ([]rest.Receipt, error) {
	events, err := ParseBatch(r.RawBody)
	if err != nil {
		return nil, err
	}
	key := r.Header.Get(route.IdempotencyHeader)
	for i, event := range events {
		if key != "" && event.ID == "" && event.IdempotencyKey == "" {
			event.IdempotencyKey = key + "#" + strconv.Itoa(i)
		}
	}
	r.RawBody = nil // the events have their own copies
	receipts, err := a.Publisher.PublishAll(r.Context(), events)
	return service.MapSlice(receipts, toReceiptResponse), err
}

func toReceiptResponse(r ingest.Receipt) rest.Receipt {
	return rest.Receipt{
		ID: r.EventID.String(), CreatedAt: rest.Time{Time: r.CreatedAt}, Deliveries: r.QueuedCount, Duplicate: r.IsDuplicate,
	}
}
