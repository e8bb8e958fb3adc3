package customer

import (
	"strings"
	"time"

	"github.com/recado-dev/recado/internal/api/convert"
	"github.com/recado-dev/recado/internal/api/route"
	"github.com/recado-dev/recado/internal/service"
	"github.com/recado-dev/recado/internal/service/history"
	"github.com/recado-dev/recado/internal/service/subscriptions"
	"github.com/recado-dev/recado/internal/webhook"
	"github.com/recado-dev/recado/rest"
)

func buildHistoryFilters(statuses ...string) []route.Parameter {
	return []route.Parameter{
		{
			Name: "offset", Type: route.IntParameter, Max: webhook.MaxResultCount,
			Description: "Rows to skip without a cursor.",
		},
		{Name: "event", Description: "An event type, or a prefix such as lead.*."},
		{Name: "event_id", Description: "An event's id, as a UUID or as evt_…."},
		{Name: "status", Enum: statuses, Description: "Only rows with this status."},
		{Name: "since", Type: route.TimeParameter, Description: "The earliest created_at."},
		{Name: "until", Type: route.TimeParameter, Description: "The latest created_at."},
	}
}

func getHistoryQuery(r *route.Request) history.Query {
	return history.Query{
		PageQuery: r.PageQuery(), Offset: route.GetParameter[int](r, "offset"),
		EventPattern: route.GetParameter[string](r, "event"), EventID: route.GetParameter[string](r, "event_id"),
		Status: route.GetParameter[string](r, "status"),
		Since:  route.GetParameter[time.Time](r, "since"), Until: route.GetParameter[time.Time](r, "until"),
	}
}

func (a API) buildDeliveryRoutes() []route.Route {
	return route.Group("Deliveries",
		route.HandlePage(
			route.NewRead("listAttempts", subscriptionPath+"/deliveries", "List attempts, newest first").
				WithPaging(buildHistoryFilters("succeeded", "failed")...),
			toAttemptResponse, func(r *route.Request) (service.Page[*history.Attempt], error) {
				return a.History.ListAttempts(r.Context(), r.Caller, r.ID(), getHistoryQuery(r))
			}),
		route.HandlePage(
			route.NewRead("listDeliveries", subscriptionPath+"/events", "List deliveries, newest first").
				WithPaging(buildHistoryFilters(history.DeliveryStatuses...)...),
			toDeliveryResponse, func(r *route.Request) (service.Page[*history.Delivery], error) {
				return a.History.ListDeliveries(r.Context(), r.Caller, r.ID(), getHistoryQuery(r))
			}),
		route.HandleData(
			route.NewRead("explainEvent", subscriptionPath+"/explain/{event_id}", "Explain why an event did or did not arrive"),
			func(r *route.Request, _ route.Empty) (rest.Explanation, error) {
				explanation, err := a.History.ExplainEvent(r.Context(), r.Caller, r.ID(), r.PathValue("event_id"))
				return rest.Explanation(explanation), err
			}),
		route.HandleData(route.NewAsyncWrite("testSubscription", subscriptionPath+"/test", "Send one webhook.test"),
			func(r *route.Request, _ route.Empty) (rest.TestEvent, error) {
				eventID, err := a.Subscriptions.SendTestEvent(r.Context(), r.Caller, r.ID())
				return rest.TestEvent{EventID: eventID.String()}, err
			}),
		route.HandleModel(
			route.NewAsyncWrite("redeliver", subscriptionPath+"/deliveries/{row}/redeliver",
				"Send an attempt's event again, once"),
			toRedeliveryResponse, func(r *route.Request, _ route.Empty) (*webhook.Event, error) {
				return a.Subscriptions.RedeliverAttempt(r.Context(), r.Caller, r.ID(), r.PathInt("row"))
			}),
		route.HandleModel(
			route.NewAsyncWrite("recoverDeliveries", subscriptionPath+"/recover", "Send the deliveries of a time range again"),
			convert.ToRecoveredResponse, func(r *route.Request, input rest.RecoverInput) (*subscriptions.Recovery, error) {
				return a.Subscriptions.Recover(r.Context(), r.Caller, r.ID(), convert.ToRecoveryQuery(input))
			}),
	)
}

func toAttemptResponse(_ *route.Request, a *history.Attempt) rest.Attempt {
	return rest.Attempt{
		ID: a.ID, SubscriptionID: a.SubscriptionID, Event: a.EventType, EventID: a.EventID.String(), Attempt: a.Number,
		StatusCode: convert.NilIfZero(a.StatusCode), Error: convert.NilIfZero(a.Error),
		LatencyMS: a.Latency.Milliseconds(), CreatedAt: rest.Time{Time: a.CreatedAt()},
		RedeliveryOf: convert.NilIfZero(a.RedeliveredAttemptID), RequestPayload: a.RequestBody,
		ResponseExcerpt: convert.NilIfZero(a.ResponseExcerpt), RedirectLocation: convert.NilIfZero(a.RedirectLocation),
		Redacted: convert.NilIfZero(string(a.RedactionReason)),
	}
}

func toDeliveryResponse(_ *route.Request, d *history.Delivery) rest.Delivery {
	return rest.Delivery{
		Event: d.Event.Type, EventID: d.Event.ID.String(), Status: string(d.Status),
		SkipReason: convert.NilIfZero(string(d.SkipReason)), Attempts: d.AttemptCount,
		NextAttemptAt: rest.TimeOrNil(d.NextAttemptAt()), CreatedAt: rest.Time{Time: d.Event.AcceptedAt},
	}
}

func toRedeliveryResponse(r *route.Request, event *webhook.Event) rest.Redelivery {
	return rest.Redelivery{
		SubscriptionID: strings.ToLower(r.ID()), DeliveryID: r.PathInt("row"), Event: event.Type,
		EventID: event.ID.String(), Status: "queued",
	}
}
