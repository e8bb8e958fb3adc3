// Package notify processes the pending notifications that other transactions store. Members of the workspace get them
// as notifications and mail, and the platform as events of the system workspace.
//
// A pending notification is deleted last, and every earlier step is idempotent, so it takes effect once even after a
// crash or with two leaders.
package notify

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/recado-dev/recado/internal/clock"
	"github.com/recado-dev/recado/internal/engine/ingest"
	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/webhook"
)

const (
	maxBatchSize = 200
	// pollInterval bounds how long another node's work goes unnoticed, and is the delay after an error.
	pollInterval = time.Second
)

// Notifier processes pending notifications while its node is the leader.
type Notifier struct {
	Store     *store.Store
	Publisher *ingest.Publisher
	Mailer    *Mailer // nil: no mail is sent
	Log       *slog.Logger
	IsLeader  func() bool
}

// Run processes notifications until ctx is done.
func (n *Notifier) Run(ctx context.Context) {
	for ctx.Err() == nil {
		hasMore, err := n.processPending(ctx)
		switch {
		case err != nil && ctx.Err() == nil:
			n.Log.Warn("cannot process pending notifications; retrying", "error", err)
			clock.Sleep(ctx, pollInterval)
		case !hasMore:
			select {
			case <-n.Store.NotificationAdded:
			case <-time.After(pollInterval):
			case <-ctx.Done():
			}
		}
	}
}

// processPending processes every priority notification and then one batch of failed deliveries, so that a backlog of
// those delays the notification of a pause by at most one batch.
func (n *Notifier) processPending(ctx context.Context) (hasMore bool, err error) {
	var priorityErr error
	for after := int64(0); n.IsLeader(); {
		priority, err := n.Store.Read(ctx).ListPendingPriorityNotifications(after, maxBatchSize)
		if err != nil {
			return false, err
		}
		// Continue after an error, so that members are notified even while publishing is suspended.
		priorityErr = cmp.Or(n.processBatch(ctx, priority), priorityErr)
		if len(priority) < maxBatchSize {
			break
		}
		after = priority[len(priority)-1].ID
	}
	if priorityErr != nil || !n.IsLeader() {
		return false, priorityErr
	}
	failures, err := n.Store.Read(ctx).ListPendingFailureNotifications(maxBatchSize)
	if err != nil {
		return false, err
	}
	return len(failures) == maxBatchSize, n.processBatch(ctx, failures)
}

func (n *Notifier) processBatch(ctx context.Context, batch []*webhook.PendingNotification) error {
	batch = slices.DeleteFunc(slices.Clone(batch), func(pending *webhook.PendingNotification) bool {
		isUnknown := !webhook.IsBuiltInType(pending.EventType)
		if isUnknown {
			n.Log.Warn("pending notification has an unknown kind; leaving it unsent", "kind", pending.EventType)
		}
		return isUnknown
	})
	if len(batch) == 0 {
		return nil
	}
	ids, workspaceKeys := make([]int64, len(batch)), make([]int64, len(batch))
	for i, pending := range batch {
		ids[i], workspaceKeys[i] = pending.ID, pending.Workspace
	}
	workspaces, err := n.Store.Read(ctx).GetWorkspacesByKey(workspaceKeys)
	if err != nil {
		return err
	}
	if err := n.notifyMembers(ctx, batch, workspaces); err != nil {
		return err
	}
	if err := n.publishSystemEvents(ctx, batch, workspaces); err != nil {
		return err
	}
	return n.Store.Write(ctx, func(tx *store.Tx) error {
		tx.DeletePendingNotifications(ids)
		return nil
	})
}

func (n *Notifier) notifyMembers(
	ctx context.Context, batch []*webhook.PendingNotification, workspaces map[int64]*webhook.Workspace,
) error {
	var notifications []*webhook.Notification
	for _, pending := range batch {
		if !pending.NotifiesMembers() || workspaces[pending.Workspace] == nil {
			continue
		}
		members, err := n.Store.Read(ctx).ListNotificationRecipients(pending.Workspace)
		if err != nil {
			return err
		}
		notifications = append(notifications, pending.CopyForMember(""))
		for _, member := range members {
			memberCopy := pending.CopyForMember(member.ID)
			notifications = append(notifications, memberCopy)
			if n.Mailer != nil && member.Email != "" {
				memberCopy.MailDueAt = pending.CreatedAt
			}
		}
	}
	if len(notifications) == 0 {
		return nil
	}
	return n.Store.Write(ctx, func(tx *store.Tx) error {
		tx.AddNotifications(notifications...)
		if n.Mailer != nil {
			tx.AfterCommit(n.Mailer.mailQueued.Notify)
		}
		return nil
	})
}

func (n *Notifier) publishSystemEvents(
	ctx context.Context, batch []*webhook.PendingNotification, workspaces map[int64]*webhook.Workspace,
) error {
	var requests []*ingest.EventRequest
	for _, pending := range batch {
		// Subscriptions of the system workspace get no event: it would be sent to the same subscription, fail, and loop.
		switch workspace := workspaces[pending.Workspace]; {
		case pending.EventType == webhook.TypeOutboxRejected:
			requests = append(requests, newOutboxEvent(pending))
		case workspace != nil && workspace.ID != webhook.SystemWorkspaceID:
			requests = append(requests, newSubscriptionEvent(pending, workspace))
		}
	}
	if len(requests) == 0 {
		return nil
	}
	results, err := n.Publisher.PublishEach(ctx, requests)
	for i, result := range results {
		if result.Err != nil {
			n.Log.Error("cannot publish a notification as a system event", "type", requests[i].Type, "error", result.Err)
		}
	}
	return err
}
