package customer

import (
	"encoding/json"
	"reflect"
	"time"

	"github.com/recado-dev/recado/internal/api/convert"
	"github.com/recado-dev/recado/internal/api/route"
	"github.com/recado-dev/recado/internal/apperror"
	"github.com/recado-dev/recado/internal/service"
	"github.com/recado-dev/recado/internal/service/history"
	"github.com/recado-dev/recado/internal/webhook"
	"github.com/recado-dev/recado/rest"
)

var feedFilters = []route.Parameter{
	{Name: "since", Type: route.TimeParameter, Description: "Without a cursor, the earliest acceptance time."},
	{Name: "events", Type: route.ListParameter, Description: "Event types or prefixes, separated by commas."},
	{Name: "include_data", Type: route.BoolParameter, Description: "Include the data that the caller may read."},
	{
		Name: "wait", Type: route.DurationParameter, Max: int64(history.MaxFeedWait),
		Description: "How long to wait for an event, at most 30s.",
	},
}

func (a API) buildFeedRoutes() []route.Route {
	feed := route.HandlePage(
		route.NewRead("listEvents", "/api/v1/events", "Read the feed: the workspace's events, oldest first").
			WithScope(webhook.ScopeEventsRead).WithErrors(apperror.CodeCursorExpired).WithPaging(feedFilters...),
		func(_ *route.Request, envelope json.RawMessage) json.RawMessage { return envelope },
		func(r *route.Request) (service.Page[json.RawMessage], error) {
			return a.History.ReadFeed(r.Context(), r.Caller, history.FeedQuery{
				PageQuery: r.PageQuery(), Since: route.GetParameter[time.Time](r, "since"),
				EventPatterns: route.GetParameter[[]string](r, "events"), Wait: route.GetParameter[time.Duration](r, "wait"),
				IncludeData: route.GetParameter[bool](r, "include_data"),
			})
		})
	feed.ResponseType = reflect.TypeFor[rest.Page[rest.NoticeEnvelope]]() // the envelopes are already encoded
	return route.Group("Feed and audit", feed,
		route.HandlePage(
			route.NewRead("listAudit", "/api/v1/audit", "List the audit log of the subscriptions, newest first").
				WithScope(webhook.ScopeAuditRead).WithPaging(),
			toAuditEntryResponse, func(r *route.Request) (service.Page[*webhook.AuditEntry], error) {
				return a.History.ListAuditEntries(r.Context(), r.Caller, r.PageQuery())
			}),
	)
}

func toAuditEntryResponse(_ *route.Request, e *webhook.AuditEntry) rest.AuditEntry {
	return rest.AuditEntry{
		ID: e.ID, Action: e.Action, SubscriptionID: convert.NilIfZero(e.SubscriptionID), Details: e.Details,
		Actor:     rest.Actor{Kind: e.Actor.Kind, ID: convert.NilIfZero(e.Actor.ID), Name: convert.NilIfZero(e.Actor.Name)},
		CreatedAt: rest.Time{Time: e.CreatedAt},
	}
}
