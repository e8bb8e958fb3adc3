package customer

import (
	"net/http"
	"time"

	"github.com/recado-dev/recado/internal/api/convert"
	"github.com/recado-dev/recado/internal/api/route"
	"github.com/recado-dev/recado/internal/apperror"
	"github.com/recado-dev/recado/internal/service"
	"github.com/recado-dev/recado/internal/service/catalog"
	"github.com/recado-dev/recado/internal/service/subscriptions"
	"github.com/recado-dev/recado/internal/webhook"
	"github.com/recado-dev/recado/internal/webhook/format"
	"github.com/recado-dev/recado/rest"
)

const (
	subscriptionsPath = "/api/v1/webhooks"
	subscriptionPath  = subscriptionsPath + "/{id}"
)

func (a API) buildSubscriptionRoutes() []route.Route {
	s := a.Subscriptions
	newUpdateRoute := func(id, method string) route.Route {
		return route.HandleModel(
			route.NewWrite(id, method, subscriptionPath, "Update the given fields").WithErrors(apperror.CodePlanRestricted),
			toSubscriptionResponse, func(r *route.Request, input rest.SubscriptionInput) (*subscriptions.Details, error) {
				return s.Update(r.Context(), r.Caller, r.ID(), toSubscriptionPatch(input))
			})
	}
	return route.Group("Subscriptions",
		route.HandleData(
			route.NewRead("getCatalog", subscriptionsPath+"/events", "List the event types, and how deliveries are signed"),
			a.getCatalog),
		route.HandleData(route.NewRead("listSubscriptions", subscriptionsPath, "List all subscriptions"),
			func(r *route.Request, _ route.Empty) ([]rest.Subscription, error) {
				subs, err := s.List(r.Context(), r.Caller)
				return route.ConvertAll(r, subs, toSubscriptionResponse), err
			}),
		route.HandleModel(
			route.NewWrite("createSubscription", http.MethodPost, subscriptionsPath,
				"Subscribe a URL; the response has the whole secret").
				WithStatus(http.StatusCreated).WithErrors(apperror.CodePlanRestricted, apperror.CodeConflict),
			toSubscriptionResponse, func(r *route.Request, input rest.SubscriptionInput) (*subscriptions.Details, error) {
				return s.Create(r.Context(), r.Caller, subscriptions.DefaultPreset, toSubscriptionPatch(input))
			}),
		route.HandleModel(route.NewRead("getSubscription", subscriptionPath, "Get a subscription"),
			toSubscriptionResponse, func(r *route.Request, _ route.Empty) (*subscriptions.Details, error) {
				return s.Get(r.Context(), r.Caller, r.ID())
			}),
		newUpdateRoute("putSubscription", http.MethodPut),
		newUpdateRoute("updateSubscription", http.MethodPatch),
		route.HandleNoContent(
			route.NewWrite("deleteSubscription", http.MethodDelete, subscriptionPath,
				"Delete a subscription with its secret and its attempt log"),
			func(r *route.Request) error { return s.Delete(r.Context(), r.Caller, r.ID()) }),
		route.HandleModel(
			route.NewWrite("resumeSubscription", http.MethodPost, subscriptionPath+"/resume",
				"Resume a paused subscription, and optionally recover what is undelivered").WithErrors(apperror.CodeConflict),
			toSubscriptionResponse, func(r *route.Request, input rest.ResumeInput) (*subscriptions.Details, error) {
				sub, _, err := s.Resume(r.Context(), r.Caller, r.ID(), input.Recover)
				return sub, err
			}),
		route.HandleModel(route.NewWrite("claimSubscription", http.MethodPost, subscriptionPath+"/claim", "Become the owner"),
			toSubscriptionResponse, func(r *route.Request, _ route.Empty) (*subscriptions.Details, error) {
				return s.Claim(r.Context(), r.Caller, r.ID())
			}),
		route.HandleModel(
			route.NewWrite("rotateSecret", http.MethodPost, subscriptionPath+"/rotate-secret",
				"Generate a new secret; the old one also signs during the overlap"),
			toSubscriptionResponse, func(r *route.Request, input rest.RotateInput) (*subscriptions.Details, error) {
				return s.RotateSecret(r.Context(), r.Caller, r.ID(), (*time.Duration)(input.Overlap))
			}),
		route.HandleModel(
			route.NewWrite("endRotation", http.MethodPost, subscriptionPath+"/end-rotation", "Sign with the newest secret only"),
			toSubscriptionResponse, func(r *route.Request, _ route.Empty) (*subscriptions.Details, error) {
				return s.EndRotation(r.Context(), r.Caller, r.ID())
			}),
	)
}

func (a API) getCatalog(r *route.Request, _ route.Empty) (*rest.Catalog, error) {
	eventTypes, policies, err := a.Catalog.ListForCaller(r.Context(), r.Caller)
	headers := map[string][]string{}
	for _, wireFormat := range a.Catalog.Formats.Formats {
		headers[string(wireFormat.Name)] = wireFormat.HeaderNames()
	}
	return &rest.Catalog{
		Events: service.MapSlice(eventTypes, func(t catalog.WorkspaceEventType) rest.CatalogEvent {
			return rest.CatalogEvent{
				Name: t.Name, Version: t.Version, ResourceType: t.ResourceType, ReadScope: convert.NilIfZero(t.ReadScope),
				Sensitive: t.Sensitive, Description: convert.NilIfZero(t.Description),
				FiresWhen: convert.NilIfZero(t.FiresWhen), DataSchema: t.DataSchema, Sample: t.Sample, Allowed: t.IsAllowed,
			}
		}),
		Signing: rest.Signing{
			Algorithm: "HMAC-SHA256", Scheme: "t=<unix seconds>,v1=<hex>", SignedContent: "<t>.<raw body>",
			ToleranceSeconds: int(format.SignatureTolerance.Seconds()), Headers: headers,
			Policies: route.ConvertAll(r, policies, convert.ToPolicyResponse),
		},
	}, err
}

func toSubscriptionPatch(input rest.SubscriptionInput) subscriptions.Patch {
	return subscriptions.Patch{
		URL: input.URL, Events: input.Events, Description: convert.ToPatchField(input.Description),
		Enabled: input.Enabled, IncludeData: input.IncludeData, Format: (*webhook.FormatName)(input.Format),
		Policy: input.Policy, Secret: input.Secret, Headers: convert.ToPatchField(input.Headers),
		Filter: convert.ToPatchField(input.Filter), Ordered: input.Ordered,
		RateLimit: service.Nullable[float64](input.RateLimit), MaxConcurrency: service.Nullable[int](input.MaxConcurrency),
	}
}

func toSubscriptionResponse(r *route.Request, d *subscriptions.Details) rest.Subscription {
	ownerKind, ownerID := d.Owner.Identity()
	return rest.Subscription{
		ID: d.ID, TenantID: r.Caller.Workspace.ID, URL: d.URL, Secret: d.Secret, Events: d.EventPatterns, Enabled: d.Enabled,
		Description: convert.NilIfZero(d.Description), OwnerKind: ownerKind, OwnerID: ownerID,
		CreatedAt: rest.Time{Time: d.CreatedAt}, UpdatedAt: rest.Time{Time: d.UpdatedAt},
		IncludeData: d.IncludeData, DataWithheld: d.OmissionReasons, UndeliveredCount: d.UndeliveredCount,
		PausedAt: rest.TimeOrNil(d.PausedAt), PausedReason: convert.NilIfZero(string(d.PausedReason)),
		LastDeliveryAt: rest.TimeOrNil(d.LastAttemptAt()), LastStatus: convert.NilIfZero(d.Health.LastStatusCode),
		ConsecutiveFailures: d.Health.FailedAttempts, ConsecutiveFailedDeliveries: d.Health.FailedDeliveries,
		FailingSince: rest.TimeOrNil(d.Health.FailingSince), RotationEndsAt: rest.TimeOrNil(d.RotationEndsAt),
		Format: string(d.Format), Policy: d.Policy, Headers: d.Credentials.Headers, Filter: convert.NilIfZero(d.Filter),
		RateLimit: convert.NilIfZero(d.Limits.Rate), MaxConcurrency: d.Limits.Concurrency, Ordered: d.Ordered,
	}
}
