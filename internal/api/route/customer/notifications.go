package customer

import (
	"net/http"

	"github.com/recado-dev/recado/internal/api/route"
	"github.com/recado-dev/recado/internal/i18n"
	"github.com/recado-dev/recado/internal/service"
	"github.com/recado-dev/recado/internal/webhook"
	"github.com/recado-dev/recado/rest"
)

func (a API) buildNotificationRoutes() []route.Route {
	const notificationsPath = "/api/v1/notifications"
	return route.Group("Notifications",
		route.HandlePage(
			route.NewRead("listNotifications", notificationsPath,
				"List a member's own notifications, or for an API key the workspace's, newest first").WithPaging(),
			toNotificationResponse, func(r *route.Request) (service.Page[*webhook.Notification], error) {
				return a.History.ListNotifications(r.Context(), r.Caller, r.PageQuery())
			}),
		route.HandleModel(
			route.New("readNotification", http.MethodPost, notificationsPath+"/{id}/read",
				"Mark a notification as read; an API key needs webhooks:write").WithScope(webhook.ScopeRead),
			toNotificationResponse, func(r *route.Request, _ route.Empty) (*webhook.Notification, error) {
				return a.History.MarkNotificationRead(r.Context(), r.Caller, r.PathInt("id"))
			}),
	)
}

func toNotificationResponse(r *route.Request, n *webhook.Notification) rest.Notification {
	return rest.Notification{
		ID: n.ID, Kind: n.EventType, SubscriptionID: n.Details.SubscriptionID,
		Message: i18n.SelectTranslator(r.Header.Get("Accept-Language"), r.Caller.Locale()).FormatNotification(n),
		ReadAt:  rest.TimeOrNil(n.ReadAt), CreatedAt: rest.Time{Time: n.CreatedAt},
		Count: n.Details.Count, ExpiresAt: rest.TimeOrNil(n.Details.ExpiresAt),
	}
}
