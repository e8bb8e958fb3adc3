package object

import (
	"strings"

	"github.com/recado-dev/recado/internal/api/convert"
	"github.com/recado-dev/recado/internal/api/route"
	"github.com/recado-dev/recado/internal/apperror"
	"github.com/recado-dev/recado/internal/i18n"
	"github.com/recado-dev/recado/internal/service"
	"github.com/recado-dev/recado/internal/service/history"
	"github.com/recado-dev/recado/internal/webhook"
	"github.com/recado-dev/recado/rest"
)

const deliveriesPath = "/v1/webhook-deliveries"

var deliveryStatuses = service.MapSlice(history.DeliveryStatuses, strings.ToUpper)

func (a API) buildDeliveryRoutes() []route.Route {
	return []route.Route{
		route.Handle(
			route.NewRead("listWebhookDeliveries", deliveriesPath, "List the deliveries of all endpoints, newest first").
				WithErrors(apperror.CodeNotFound).WithPaging(
				route.Parameter{Name: "endpointId", Description: "Only this endpoint's deliveries."},
				route.Parameter{Name: "eventId", Description: "An event's id, as evt_… or as a UUID."},
				route.Parameter{Name: "eventType", Description: "An event type, or a prefix such as income.*."},
				route.Parameter{Name: "status", Enum: deliveryStatuses, Description: "Only deliveries with this status."},
			), a.listDeliveries),
		route.Handle(route.NewRead("getWebhookDelivery", deliveriesPath+"/{id}", "Get a delivery, with its request body"),
			route.Convert(toDeliveryWithPayload, func(r *route.Request, _ route.Empty) (*history.Delivery, error) {
				return a.History.GetDelivery(r.Context(), r.Caller, r.ID())
			})),
		route.Handle(route.NewAsyncWrite("retryWebhookDelivery", deliveriesPath+"/{id}/retry", "Send a delivery again, once"),
			route.Convert(toDeliveryResponse, func(r *route.Request, _ route.Empty) (*history.Delivery, error) {
				return a.Subscriptions.RetryDelivery(r.Context(), r.Caller, r.ID())
			})),
	}
}

func (a API) listDeliveries(r *route.Request, _ route.Empty) (list rest.List[rest.WebhookDelivery], err error) {
	// Validated here, so that an error has this dialect's names.
	var validator webhook.Validator
	status, eventID := route.GetParameter[string](r, "status"), route.GetParameter[string](r, "eventId")
	if status != "" {
		validator.CheckEnum("status", strings.ToUpper(status), deliveryStatuses...)
	}
	if _, isValid := webhook.ParseEventID(eventID); eventID != "" && !isValid {
		validator.AddIssue("eventId", "invalid_string", "Expected evt_ and 32 hex digits, or a UUID")
	}
	if err := validator.QueryErr(); err != nil {
		return list, err
	}
	query := history.Query{
		PageQuery: r.PageQuery(), EventPattern: route.GetParameter[string](r, "eventType"), EventID: eventID,
		Status: strings.ToLower(status),
	}
	endpointID := route.GetParameter[string](r, "endpointId")
	page, err := a.History.ListWorkspaceDeliveries(r.Context(), r.Caller, endpointID, query)
	list = toListResponse(r, page.Items, toDeliveryResponse)
	list.HasMore, list.NextCursor = page.NextCursor != "", convert.NilIfZero(page.NextCursor)
	return list, err
}

func toDeliveryResponse(r *route.Request, d *history.Delivery) rest.WebhookDelivery {
	response := rest.WebhookDelivery{
		Object: "webhookDelivery", ID: d.ID(), EndpointID: d.SubscriptionID(), EventID: webhook.ObjectEventID(d.Event.ID),
		EventType: d.Event.Type, Status: strings.ToUpper(string(d.Status)),
		NextRetryAt: rest.TimeOrNil(d.NextAttemptAt()), CreatedAt: rest.Time{Time: d.Event.AcceptedAt},
	}
	if last := d.LastAttempt; last != nil {
		response.Attempt, response.DurationMS = last.Number, new(last.Latency.Milliseconds())
		response.ResponseStatus = convert.NilIfZero(last.StatusCode)
		response.ResponseSnippet = convert.NilIfZero(last.ResponseExcerpt)
		response.Redacted = convert.NilIfZero(string(last.RedactionReason))
		if !last.Succeeded() {
			translator := i18n.SelectTranslator(r.Header.Get("Accept-Language"))
			response.Error = new(translator.FormatAttemptError(last.Error))
		}
	}
	return response
}

func toDeliveryWithPayload(r *route.Request, d *history.Delivery) rest.WebhookDelivery {
	response := toDeliveryResponse(r, d)
	response.Payload = []byte("null")
	if d.LastAttempt != nil && d.LastAttempt.RequestBody != nil {
		response.Payload = d.LastAttempt.RequestBody
	}
	return response
}
