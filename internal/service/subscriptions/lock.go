package subscriptions

import (
	"context"
	"time"

	"github.com/recado-dev/recado/internal/service"
	"github.com/recado-dev/recado/internal/service/auth"
	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/webhook"
)

// lockedSubscription is a subscription in a transaction that holds its workspace's and its health's row locks.
type lockedSubscription struct {
	tx          *store.Tx
	caller      *auth.Caller
	state       *webhook.WorkspaceState
	stateAtLock webhook.WorkspaceState // before this transaction changed it
	sub         *webhook.Subscription
	health      *webhook.Health
	now         time.Time
}

type lockedFunc func(*lockedSubscription) error

// withLock checks the write scope, and runs fn on the current rows of one of the caller's subscriptions.
func (s *Service) withLock(ctx context.Context, caller *auth.Caller, id string, fn lockedFunc) error {
	config, err := caller.GetSubscription(webhook.ScopeWrite, id)
	if err != nil {
		return err
	}
	return service.WriteWorkspace(ctx, s.Store, config.Workspace, func(tx *store.Tx, state *webhook.WorkspaceState) error {
		sub, err := tx.GetSubscription(config.Workspace, config.ID)
		if err != nil {
			return service.MapNotFound(err, "Subscription")
		}
		health, err := tx.LockHealth(sub.Key)
		if err != nil {
			return err
		}
		return fn(&lockedSubscription{
			tx: tx, caller: caller, state: state, stateAtLock: *state, sub: sub, health: health[sub.Key], now: s.Clock.Now(),
		})
	})
}

// applyEdit runs the steps in one transaction, and returns the resulting subscription.
func (s *Service) applyEdit(
	ctx context.Context, caller *auth.Caller, id string, steps ...lockedFunc,
) (details *Details, err error) {
	currentCatalog, err := s.Cache.GetCatalog(ctx)
	if err != nil {
		return nil, err
	}
	err = s.withLock(ctx, caller, id, func(l *lockedSubscription) error {
		for _, step := range steps {
			if err := step(l); err != nil {
				return err
			}
		}
		owner, err := l.tx.GetPermissions(l.sub.Workspace, l.sub.Owner)
		if err != nil {
			return err
		}
		undeliveredCounts, err := l.tx.CountUndelivered([]*webhook.Subscription{l.sub}, webhook.MaxResultCount)
		workspace := &caller.Workspace.Workspace
		details = newDetails(workspace, currentCatalog.ListEventTypes(workspace), l.sub, owner[0], l.now)
		details.Health, details.UndeliveredCount = *l.health, undeliveredCounts[l.sub.Key]
		return err
	})
	return details, err
}

// saveEdit writes the subscription and its health, with an audit entry.
func (l *lockedSubscription) saveEdit(action string, details map[string]any) error {
	l.sub.UpdatedAt = l.now
	l.state.InvalidateRouting()
	l.tx.SaveHealth(l.health)
	l.addAuditEntry(action, details)
	return l.tx.SaveSubscription(l.sub)
}

func (l *lockedSubscription) addAuditEntry(action string, details map[string]any) {
	auth.AddAuditEntry(l.tx, webhook.AuditEntry{
		Workspace: l.sub.Workspace, Action: action, Actor: l.caller.Actor, SubscriptionID: l.sub.ID, CreatedAt: l.now,
	}, details)
}

// transferOwnership makes the caller the owner.
func (l *lockedSubscription) transferOwnership() {
	if principal := l.caller.Permissions.Principal; l.sub.Owner != principal {
		l.sub.Owner, l.health.HasSentOwnerWarning = principal, false
	}
}
