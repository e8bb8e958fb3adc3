package history

import (
	"context"

	"github.com/recado-dev/recado/internal/service"
	"github.com/recado-dev/recado/internal/service/auth"
	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/webhook"
)

// ListNotifications lists a member's own notifications or, for an API key, the workspace's, newest first.
func (s *Service) ListNotifications(
	ctx context.Context, caller *auth.Caller, q service.PageQuery,
) (page service.Page[*webhook.Notification], err error) {
	if err := caller.RequireScope(webhook.ScopeRead); err != nil {
		return page, err
	}
	getID := func(notification *webhook.Notification) int64 { return notification.ID }
	return service.FetchPage(q, "notifications", q.DecodeDescendingCursor, getID,
		func(beforeID int64, limit int) ([]*webhook.Notification, error) {
			return s.Store.Read(ctx).ListNotifications(caller.Workspace.Key, caller.Permissions.MemberID, beforeID, limit)
		})
}

// CountUnreadNotifications counts the caller's unread notifications, up to [webhook.MaxResultCount].
func (s *Service) CountUnreadNotifications(ctx context.Context, caller *auth.Caller) (int, error) {
	if err := caller.RequireScope(webhook.ScopeRead); err != nil {
		return 0, err
	}
	memberID := caller.Permissions.MemberID
	return s.Store.Read(ctx).CountUnreadNotifications(caller.Workspace.Key, memberID, webhook.MaxResultCount)
}

// MarkNotificationRead marks one of the caller's notifications as read. A member's mark is private. An API key's is
// shared by all keys, so it needs the write scope.
func (s *Service) MarkNotificationRead(
	ctx context.Context, caller *auth.Caller, id int64,
) (notification *webhook.Notification, err error) {
	scope := webhook.ScopeRead
	if caller.Permissions.Member == nil {
		scope = webhook.ScopeWrite
	}
	if err := caller.RequireScope(scope); err != nil {
		return nil, err
	}
	err = s.Store.Write(ctx, func(tx *store.Tx) (err error) {
		notification, err = tx.MarkNotificationRead(caller.Workspace.Key, caller.Permissions.MemberID, id, s.Clock.Now())
		return service.MapNotFound(err, "Notification")
	})
	return notification, err
}
