package object

import (
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"github.com/recado-dev/recado/internal/api/convert"
	"github.com/recado-dev/recado/internal/api/route"
	"github.com/recado-dev/recado/internal/apperror"
	"github.com/recado-dev/recado/internal/service/catalog"
	"github.com/recado-dev/recado/internal/service/subscriptions"
	"github.com/recado-dev/recado/internal/strictjson"
	"github.com/recado-dev/recado/internal/webhook"
	"github.com/recado-dev/recado/rest"
)

const (
	endpointsPath = "/v1/webhook-endpoints"
	endpointPath  = endpointsPath + "/{id}"
)

var statusByState = map[webhook.State]string{
	webhook.StateActive: "ACTIVE", webhook.StateFailing: "ACTIVE",
	webhook.StateDisabled: "DISABLED", webhook.StatePaused: "DISABLED_AUTO",
}

func handleEndpoint[In any](
	r route.Route, handle func(*route.Request, In) (*subscriptions.Details, error),
) route.Route {
	return route.Handle(r, route.Convert(toEndpointResponse, handle))
}

func (a API) buildEndpointRoutes() []route.Route {
	s := a.Subscriptions
	return []route.Route{
		route.Handle(
			route.NewRead("listWebhookEvents", "/v1/webhook-events", "List the event types, and which the plan allows"),
			func(r *route.Request, _ route.Empty) (rest.List[rest.WebhookEvent], error) {
				eventTypes, _, err := a.Catalog.ListForCaller(r.Context(), r.Caller)
				return toListResponse(r, eventTypes, toEventTypeResponse), err
			}),
		route.Handle(route.NewRead("listWebhookEndpoints", endpointsPath, "List all endpoints"),
			func(r *route.Request, _ route.Empty) (rest.List[rest.WebhookEndpoint], error) {
				subs, err := s.List(r.Context(), r.Caller)
				return toListResponse(r, subs, toEndpointResponse), err
			}),
		handleEndpoint(
			route.NewWrite("createWebhookEndpoint", http.MethodPost, endpointsPath,
				"Subscribe a URL in the object format; the response has the whole secret").
				WithStatus(http.StatusCreated).WithErrors(apperror.CodePlanRestricted, apperror.CodeConflict),
			func(r *route.Request, input rest.WebhookEndpointInput) (*subscriptions.Details, error) {
				return s.Create(r.Context(), r.Caller, subscriptions.ObjectPreset, subscriptions.Patch{
					URL: input.URL, Events: input.Events, Description: convert.ToPatchField(input.Description),
				})
			}),
		handleEndpoint(route.NewRead("getWebhookEndpoint", endpointPath, "Get an endpoint"),
			func(r *route.Request, _ route.Empty) (*subscriptions.Details, error) {
				return s.Get(r.Context(), r.Caller, r.ID())
			}),
		handleEndpoint(
			route.NewWrite("updateWebhookEndpoint", http.MethodPatch, endpointPath,
				"Update the given fields; enabling also resumes").
				WithErrors(apperror.CodePlanRestricted, apperror.CodeConflict),
			a.updateEndpoint),
		route.HandleNoContent(
			route.NewWrite("deleteWebhookEndpoint", http.MethodDelete, endpointPath,
				"Delete an endpoint with its secret and its deliveries"),
			func(r *route.Request) error { return s.Delete(r.Context(), r.Caller, r.ID()) }),
		handleEndpoint(
			route.NewWrite("rotateWebhookEndpointSecret", http.MethodPost, endpointPath+"/rotate-secret",
				"Generate a new secret; the old one also signs during the overlap"),
			func(r *route.Request, input rest.RotateInput) (*subscriptions.Details, error) {
				return s.RotateSecret(r.Context(), r.Caller, r.ID(), (*time.Duration)(input.Overlap))
			}),
		route.Handle(route.NewAsyncWrite("testWebhookEndpoint", endpointPath+"/test", "Send one webhook.test"),
			func(r *route.Request, _ route.Empty) (rest.WebhookTest, error) {
				eventID, err := s.SendTestEvent(r.Context(), r.Caller, r.ID())
				return rest.WebhookTest{EventID: webhook.ObjectEventID(eventID)}, err
			}),
		route.Handle(
			route.NewAsyncWrite("recoverWebhookEndpoint", endpointPath+"/recover", "Send the deliveries of a time range again"),
			route.Convert(convert.ToRecoveredResponse, a.recoverEndpoint)),
	}
}

func (a API) updateEndpoint(r *route.Request, input rest.WebhookEndpointChangeInput) (*subscriptions.Details, error) {
	patch := subscriptions.Patch{
		URL: input.URL, Events: input.Events, Description: convert.ToPatchField(input.Description), Enabled: input.Enabled,
	}
	// A paused endpoint reads as enabled: false, so sending that response back is not a request to disable it.
	var readOnly struct{ Status string }
	_ = json.Unmarshal(strictjson.TrimBOM(r.RawBody), &readOnly) // a status of another type is not the paused one
	if readOnly.Status == statusByState[webhook.StatePaused] && input.Enabled != nil && !*input.Enabled {
		patch.Enabled = nil
	}
	return a.Subscriptions.UpdateAndResume(r.Context(), r.Caller, r.ID(), patch, input.Recover)
}

func (a API) recoverEndpoint(r *route.Request, input rest.RecoverInput) (*subscriptions.Recovery, error) {
	for i, status := range input.Statuses {
		input.Statuses[i] = strings.ToLower(status) // this dialect's responses have them in upper case
	}
	return a.Subscriptions.Recover(r.Context(), r.Caller, r.ID(), convert.ToRecoveryQuery(input))
}

func toEventTypeResponse(_ *route.Request, t catalog.WorkspaceEventType) rest.WebhookEvent {
	return rest.WebhookEvent{
		Object: "webhookEvent", Key: t.Name, Description: convert.NilIfZero(t.Description), Allowed: t.IsAllowed,
	}
}

func toEndpointResponse(_ *route.Request, d *subscriptions.Details) rest.WebhookEndpoint {
	status := statusByState[d.State()]
	return rest.WebhookEndpoint{
		Object: "webhookEndpoint", ID: d.ID, URL: d.URL, Events: d.EventPatterns,
		Description: convert.NilIfZero(d.Description),
		Enabled:     status == "ACTIVE", Status: status, Secret: d.Secret, ConsecutiveFailures: d.Health.FailedAttempts,
		CreatedAt: rest.Time{Time: d.CreatedAt}, DataWithheld: d.OmissionReasons, UndeliveredCount: d.UndeliveredCount,
	}
}
