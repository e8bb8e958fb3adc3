package subscriptions

import (
	"cmp"
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/recado-dev/recado/internal/apperror"
	"github.com/recado-dev/recado/internal/engine/ingest"
	"github.com/recado-dev/recado/internal/service"
	"github.com/recado-dev/recado/internal/service/auth"
	"github.com/recado-dev/recado/internal/service/history"
	"github.com/recado-dev/recado/internal/webhook"
)

var errDisabled = apperror.NewError(apperror.CodeConflict, "The subscription is disabled; enable it first")

// SendTestEvent sends one test event to this subscription only, and returns the event's id.
func (s *Service) SendTestEvent(ctx context.Context, caller *auth.Caller, id string) (uuid.UUID, error) {
	currentCatalog, err := s.Cache.GetCatalog(ctx)
	if err != nil {
		return uuid.Nil, err
	}
	eventType, actor := currentCatalog.GetEventType(webhook.TypeTest), caller.Permissions.Actor()
	event := &webhook.Event{
		Workspace: caller.Workspace.Key, ID: uuid.Must(uuid.NewV7()), Type: eventType.Name, Version: eventType.Version,
		ResourceType: eventType.ResourceType, Data: eventType.Sample, QueuedCount: 1, PlanCheck: webhook.PlanIncluded,
		Author: webhook.Author{Kind: actor.Kind, ID: actor.ID, Name: actor.Name},
	}
	return event.ID, s.withLock(ctx, caller, id, func(l *lockedSubscription) error {
		event.CreatedAt, event.ResourceID = l.now.Truncate(time.Millisecond), l.sub.ID
		ingest.AppendEvents(l.tx, map[int64]*webhook.WorkspaceState{event.Workspace: l.state}, l.now, event)
		l.addAuditEntry(webhook.ActionTest, map[string]any{"event_id": event.ID})
		return l.enqueueManualTask(webhook.TaskID{Seq: event.Seq}, event.Size(), 0)
	})
}

// RedeliverAttempt sends the event of one attempt again. It returns the event without its data.
func (s *Service) RedeliverAttempt(
	ctx context.Context, caller *auth.Caller, id string, attemptID int64,
) (event *webhook.Event, err error) {
	err = s.withLock(ctx, caller, id, func(l *lockedSubscription) error {
		attempt, err := l.tx.GetAttempt(l.sub.Key, attemptID)
		if err != nil {
			return err
		}
		delivery, err := l.tx.GetDelivery(l.sub, attempt.Seq)
		if err != nil {
			return err
		}
		event = &delivery.Event
		return l.enqueueRedelivery(delivery, attemptID)
	})
	return event, service.MapNotFound(err, "Delivery")
}

// RetryDelivery sends a delivery again, and returns it as it was. The result has no request or response content: it may
// be stored under an idempotency key, where an erasure or a loss of permissions would not reach it.
func (s *Service) RetryDelivery(
	ctx context.Context, caller *auth.Caller, deliveryID string,
) (delivery *history.Delivery, err error) {
	sub, seq, err := caller.ResolveDeliveryID(webhook.ScopeWrite, deliveryID)
	if err != nil {
		return nil, err
	}
	err = s.withLock(ctx, caller, sub.ID, func(l *lockedSubscription) (err error) {
		if delivery, err = history.ReadDelivery(l.tx.Reader, l.sub, seq); err != nil {
			return err
		}
		return l.enqueueRedelivery(delivery.Delivery, cmp.Or(delivery.LastAttempt, &history.Attempt{}).ID)
	})
	return delivery, service.MapNotFound(err, "Delivery")
}

// enqueueRedelivery repeats the attempt attemptID, which is 0 if the delivery has had none.
func (l *lockedSubscription) enqueueRedelivery(delivery *webhook.Delivery, attemptID int64) error {
	details := map[string]any{"delivery_id": nil, "event_id": delivery.Event.ID}
	if attemptID != 0 {
		details["delivery_id"] = attemptID
	}
	l.addAuditEntry(webhook.ActionRedeliver, details)
	taskID := webhook.TaskID{Seq: delivery.Event.Seq, RedeliveryID: webhook.NewTaskVersion()}
	return l.enqueueManualTask(taskID, delivery.Size, attemptID)
}

// enqueueManualTask queues one attempt, which is made even while the subscription is paused.
func (l *lockedSubscription) enqueueManualTask(id webhook.TaskID, size int, redeliveryOf int64) error {
	if !l.sub.Enabled {
		return errDisabled
	}
	l.state.WakeupCount++
	l.tx.AddTasks(&webhook.Task{
		TaskID: id, Workspace: l.sub.Workspace, Subscription: l.sub.Key, Generation: webhook.ManualGeneration,
		Version: webhook.NewTaskVersion(), DueAt: l.now, RedeliveredAttemptID: redeliveryOf, Size: size,
	})
	return nil
}
