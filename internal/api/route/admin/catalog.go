package admin

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"time"

	"github.com/recado-dev/recado/internal/api/convert"
	"github.com/recado-dev/recado/internal/api/route"
	"github.com/recado-dev/recado/internal/apperror"
	"github.com/recado-dev/recado/internal/service"
	"github.com/recado-dev/recado/internal/service/catalog"
	"github.com/recado-dev/recado/internal/strictjson"
	"github.com/recado-dev/recado/internal/webhook"
	"github.com/recado-dev/recado/rest"
)

func (a API) buildCatalogRoutes() []route.Route {
	const typesPath, policiesPath = "/admin/v1/event-types", "/admin/v1/policies"
	const typePath, policyPath = typesPath + "/{name}", policiesPath + "/{name}"
	s := a.Catalog
	return route.Group("Catalog",
		route.HandleData(
			route.New("applyCatalog", http.MethodPut, "/admin/v1/catalog",
				"Create or replace event types and policies, all or none").
				WithQuery(route.Parameter{Name: "dry_run", Type: route.BoolParameter, Description: "Only report the changes."}).
				WithBodyLimit(webhook.MaxBatchBytes).WithErrors(apperror.CodeConflict),
			func(r *route.Request, input rest.CatalogInput) ([]rest.CatalogChange, error) {
				return ApplyCatalog(r.Context(), s, input, route.GetParameter[bool](r, "dry_run"))
			}),
		route.HandlePage(route.New("listEventTypes", http.MethodGet, typesPath, "List event types").WithPaging(),
			toEventTypeResponse, func(r *route.Request) (service.Page[*webhook.EventType], error) {
				return s.ListEventTypes(r.Context(), r.PageQuery())
			}),
		route.HandleModel(route.New("getEventType", http.MethodGet, typePath, "Get an event type"),
			toEventTypeResponse, func(r *route.Request, _ route.Empty) (*webhook.EventType, error) {
				return s.GetEventType(r.Context(), r.PathValue("name"))
			}),
		route.HandleModel(
			route.New("putEventType", http.MethodPut, typePath, "Create or update an event type").
				WithErrors(apperror.CodeConflict),
			toEventTypeResponse, func(r *route.Request, input rest.EventTypeInput) (*webhook.EventType, error) {
				return s.PutEventType(r.Context(), r.PathValue("name"), toEventTypePatch(input))
			}),
		route.HandleNoContent(
			route.New("deleteEventType", http.MethodDelete, typePath, "Delete an event type that no subscription names").
				WithErrors(apperror.CodeConflict),
			func(r *route.Request) error { return s.DeleteEventType(r.Context(), r.PathValue("name")) }),

		route.HandlePage(route.New("listPolicies", http.MethodGet, policiesPath, "List retry policies").WithPaging(),
			convert.ToPolicyResponse, func(r *route.Request) (service.Page[*webhook.Policy], error) {
				return s.ListPolicies(r.Context(), r.PageQuery())
			}),
		route.HandleModel(route.New("getPolicy", http.MethodGet, policyPath, "Get a retry policy"),
			convert.ToPolicyResponse, func(r *route.Request, _ route.Empty) (*webhook.Policy, error) {
				return s.GetPolicy(r.Context(), r.PathValue("name"))
			}),
		route.HandleModel(route.New("putPolicy", http.MethodPut, policyPath, "Create or update a retry policy"),
			convert.ToPolicyResponse, func(r *route.Request, input rest.PolicyInput) (*webhook.Policy, error) {
				return s.PutPolicy(r.Context(), r.PathValue("name"), toPolicyPatch(input))
			}),
		route.HandleNoContent(
			route.New("deletePolicy", http.MethodDelete, policyPath, "Delete a retry policy that no subscription uses").
				WithErrors(apperror.CodeConflict),
			func(r *route.Request) error { return s.DeletePolicy(r.Context(), r.PathValue("name")) }),
	)
}

// ApplyCatalog applies a catalog from a request or a file, and returns the entries that it created or changed.
func ApplyCatalog(
	ctx context.Context, s *catalog.Service, input rest.CatalogInput, isDryRun bool,
) ([]rest.CatalogChange, error) {
	eventTypes, policies := map[string]catalog.EventTypePatch{}, map[string]catalog.PolicyPatch{}
	for name, entry := range input.EventTypes {
		eventTypes[name] = toEventTypePatch(entry)
	}
	for name, entry := range input.Policies {
		policies[name] = toPolicyPatch(entry)
	}
	changes, err := s.Apply(ctx, eventTypes, policies, isDryRun)
	return append(
		diffEntries("event_type", changes.EventTypes, toEventTypeResponse),
		diffEntries("policy", changes.Policies, convert.ToPolicyResponse)...), err
}

// diffEntries compares the JSON fields of each entry before and after, and omits the unchanged entries.
func diffEntries[Model, Out any](
	kind string, changes []catalog.Change[Model], toResponse func(*route.Request, *Model) Out,
) (diffs []rest.CatalogChange) {
	encodeFields := func(entry *Model) (fields map[string]json.RawMessage) {
		encoded, _ := strictjson.Marshal(toResponse(nil, entry)) // the API's own types always encode
		_ = json.Unmarshal(encoded, &fields)
		return fields
	}
	for _, change := range changes {
		diff := rest.CatalogChange{Kind: kind, Name: change.Name, Action: "create", Fields: map[string]rest.FieldChange{}}
		if change.Before != nil {
			diff.Action = "update"
			before := encodeFields(change.Before)
			for field, after := range encodeFields(change.After) {
				if !bytes.Equal(before[field], after) {
					diff.Fields[field] = rest.FieldChange{From: before[field], To: after}
				}
			}
		}
		if change.Before == nil || len(diff.Fields) > 0 {
			diffs = append(diffs, diff)
		}
	}
	return diffs
}

func toEventTypePatch(input rest.EventTypeInput) catalog.EventTypePatch {
	return catalog.EventTypePatch{
		Description: convert.ToPatchField(input.Description), FiresWhen: convert.ToPatchField(input.FiresWhen),
		Version: input.Version, ResourceType: input.ResourceType, ResourceURL: convert.ToPatchField(input.ResourceURL),
		ReadScope: input.ReadScope, Sensitive: input.Sensitive, Changes: input.Changes, Plans: input.Plans,
		DataSchema: input.DataSchema, Sample: input.Sample,
	}
}

func toEventTypeResponse(_ *route.Request, t *webhook.EventType) rest.EventType {
	return rest.EventType{
		Name: t.Name, Description: convert.NilIfZero(t.Description), FiresWhen: convert.NilIfZero(t.FiresWhen),
		Version: t.Version, ResourceType: t.ResourceType, ResourceURL: convert.NilIfZero(t.ResourceURLTemplate),
		ReadScope: convert.NilIfZero(t.ReadScope), Sensitive: t.Sensitive, Changes: t.ChangeFieldNames, Plans: t.Plans,
		DataSchema: t.DataSchema, Sample: t.Sample,
	}
}

func toPolicyPatch(input rest.PolicyInput) catalog.PolicyPatch {
	patch := catalog.PolicyPatch{
		Timeout: (*time.Duration)(input.Timeout), Jitter: input.Jitter, PauseOnGone: input.PauseOnGone,
		PauseAfterFailedDeliveries: input.PauseAfterFailedDeliveries,
		PauseAfterFailedAttempts:   input.PauseAfterFailedAttempts,
		PauseAfterFailing:          (*time.Duration)(input.PauseAfterFailing),
		PauseMinFailedEvents:       input.PauseMinFailedEvents,
		PauseGrace:                 (*time.Duration)(input.PauseGrace),
		WarnAfterFailing:           (*time.Duration)(input.WarnAfterFailing),
	}
	if input.Delays != nil {
		patch.Delays = new(service.MapSlice(*input.Delays, func(d rest.Duration) time.Duration { return time.Duration(d) }))
	}
	return patch
}
