// Package subscriptions holds everything that a customer can do to a subscription: create, edit, resume, claim, rotate
// its secret, test, redeliver and recover.
package subscriptions

import (
	"context"
	"slices"

	"github.com/google/uuid"

	"github.com/recado-dev/recado/internal/apperror"
	"github.com/recado-dev/recado/internal/engine/egress"
	"github.com/recado-dev/recado/internal/engine/jobs"
	"github.com/recado-dev/recado/internal/secrets"
	"github.com/recado-dev/recado/internal/service"
	"github.com/recado-dev/recado/internal/service/auth"
	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/webhook"
	"github.com/recado-dev/recado/internal/webhook/format"
)

// Service is safe for concurrent use.
type Service struct {
	service.Dependencies
	CanRevealSecrets bool // the operator lets members see a secret again
}

// Preset is the settings that a new subscription starts from.
type Preset struct {
	Format      webhook.FormatName
	IncludeData bool
	Policy      string
}

var (
	// DefaultPreset is that of /api/v1 and the panel.
	DefaultPreset = Preset{Format: webhook.FormatNotice, Policy: webhook.PolicyStandard}
	// ObjectPreset is that of /v1.
	ObjectPreset = Preset{Format: webhook.FormatObject, IncludeData: true, Policy: webhook.PolicyPatient}
)

// List returns all subscriptions of the caller's workspace, oldest first.
func (s *Service) List(ctx context.Context, caller *auth.Caller) ([]*Details, error) {
	if err := caller.RequireScope(webhook.ScopeRead); err != nil {
		return nil, err
	}
	return s.loadDetails(ctx, caller, caller.Workspace.Subscriptions...)
}

// Get returns one subscription.
func (s *Service) Get(ctx context.Context, caller *auth.Caller, id string) (*Details, error) {
	config, err := caller.GetSubscription(webhook.ScopeRead, id)
	if err != nil {
		return nil, err
	}
	details, err := s.loadDetails(ctx, caller, config)
	if err != nil {
		return nil, err
	}
	return details[0], nil
}

// Create creates a subscription that the caller owns, and returns it with its whole secret.
func (s *Service) Create(ctx context.Context, caller *auth.Caller, preset Preset, patch Patch) (*Details, error) {
	if err := caller.RequireScope(webhook.ScopeWrite); err != nil {
		return nil, err
	}
	now, workspace := s.Clock.Now(), &caller.Workspace.Workspace
	currentCatalog, sub, err := s.validateSubscription(ctx, caller, &webhook.Subscription{
		Workspace: workspace.Key, ID: uuid.NewString(), Owner: caller.Permissions.Principal, Enabled: true, Generation: 1,
		Format: preset.Format, IncludeData: preset.IncludeData, Policy: preset.Policy, CreatedAt: now, UpdatedAt: now,
		Limits:      webhook.Limits{Concurrency: webhook.DefaultConcurrency},
		Credentials: webhook.Credentials{Secrets: []webhook.Secret{{Value: secrets.NewToken(format.SecretPrefix)}}},
	}, patch)
	if err != nil {
		return nil, err
	}
	err = service.WriteWorkspace(ctx, s.Store, sub.Workspace, func(tx *store.Tx, state *webhook.WorkspaceState) error {
		if count, err := tx.CountSubscriptions(sub.Workspace); err != nil {
			return err
		} else if count >= workspace.MaxSubscriptions {
			return apperror.NewError(apperror.CodeConflict,
				"This workspace has reached its max_subscriptions of %d; delete one first", workspace.MaxSubscriptions)
		}
		if err := checkCatalogReferences(tx, currentCatalog, &webhook.Subscription{}, sub); err != nil {
			return err
		}
		state.InvalidateRouting()
		sub.CreatedSeq, sub.ChangedSeq = state.LastSeq, state.LastSeq
		locked := lockedSubscription{tx: tx, caller: caller, sub: sub, now: s.Clock.Now()}
		locked.addAuditEntry(webhook.ActionCreate,
			map[string]any{"origin": egress.OriginOf(sub.URL), "events": sub.EventPatterns, "include_data": sub.IncludeData})
		return tx.CreateSubscription(sub)
	})
	details := newDetails(workspace, currentCatalog.ListEventTypes(workspace), sub, caller.Permissions, now)
	details.Secret = sub.Credentials.Secrets[0].Value
	return details, err
}

// Update applies a patch. Changing what is sent, or where, makes the caller the owner.
func (s *Service) Update(ctx context.Context, caller *auth.Caller, id string, patch Patch) (*Details, error) {
	update, err := s.prepareUpdate(ctx, caller, id, patch)
	if err != nil {
		return nil, err
	}
	return s.applyEdit(ctx, caller, id, update)
}

// UpdateAndResume is Update for an API with one switch for both states: a patch that enables the subscription also
// resumes it, in the same transaction. Only such a patch may come with shouldRecover.
func (s *Service) UpdateAndResume(
	ctx context.Context, caller *auth.Caller, id string, patch Patch, shouldRecover bool,
) (*Details, error) {
	if patch.Enabled == nil || !*patch.Enabled {
		if shouldRecover {
			return nil, apperror.InvalidField("recover", "requires_enabled", "Must come with enabled: true")
		}
		return s.Update(ctx, caller, id, patch)
	}
	update, err := s.prepareUpdate(ctx, caller, id, patch)
	if err != nil {
		return nil, err
	}
	resume, _, err := s.prepareResume(ctx, caller, id, shouldRecover)
	if err != nil {
		return nil, err
	}
	return s.applyEdit(ctx, caller, id, update, resume)
}

// prepareUpdate validates a patch outside any transaction, and returns the edit that applies it.
func (s *Service) prepareUpdate(ctx context.Context, caller *auth.Caller, id string, patch Patch) (lockedFunc, error) {
	config, err := caller.GetSubscription(webhook.ScopeWrite, id)
	if err != nil {
		return nil, err
	}
	currentCatalog, validated, err := s.validateSubscription(ctx, caller, config.Subscription, patch)
	if err != nil {
		return nil, err
	}
	return func(l *lockedSubscription) error {
		before, base := l.sub, *l.sub
		if patch.Filter != nil {
			base.Filter = validated.Filter // so that it is not compiled again while the lock is held
		}
		after, err := s.applyPatch(currentCatalog, &caller.Workspace.Workspace, &base, patch)
		if err != nil {
			return err
		}
		fields := webhook.ChangedFields(before, after)
		if len(fields) == 0 {
			return nil
		}
		if err := checkCatalogReferences(l.tx, currentCatalog, before, after); err != nil {
			return err
		}
		l.sub = after
		if after.URL != before.URL && l.health.DelayedUntil.After(l.now) {
			l.health.DelayedUntil = l.now // the previous receiver asked for it
		}
		if slices.ContainsFunc(fields, webhook.TransfersOwnership) {
			l.transferOwnership()
		}
		if slices.Contains(fields, "events") || slices.Contains(fields, "filter") {
			after.ChangedSeq = l.state.LastSeq
		}
		if before.CurrentSkipReason() == "" && !after.Enabled {
			if err := jobs.Start(l.tx, l.state, after.Stop(webhook.SkipDisabled, l.now), l.now); err != nil {
				return err
			}
		} else if !before.Enabled && after.CurrentSkipReason() == "" {
			l.health.ResetFailures() // otherwise the time while disabled would count as failing
		}
		return l.saveEdit(webhook.ActionUpdate, map[string]any{
			"fields": fields, "origin": egress.OriginOf(after.URL), "owner_changed": after.Owner != before.Owner,
		})
	}, nil
}

// Claim makes the caller the owner.
func (s *Service) Claim(ctx context.Context, caller *auth.Caller, id string) (*Details, error) {
	return s.applyEdit(ctx, caller, id, func(l *lockedSubscription) error {
		ownerKind, ownerID := l.sub.Owner.Identity()
		l.transferOwnership()
		return l.saveEdit(webhook.ActionClaim, map[string]any{"previous_owner_kind": ownerKind, "previous_owner_id": ownerID})
	})
}

// Delete removes a subscription and its secrets at once. A job removes its deliveries and attempts.
func (s *Service) Delete(ctx context.Context, caller *auth.Caller, id string) error {
	return s.withLock(ctx, caller, id, func(l *lockedSubscription) error {
		l.state.InvalidateRouting()
		l.tx.DeleteSubscription(l.sub.Key)
		l.addAuditEntry(webhook.ActionDelete, map[string]any{"origin": egress.OriginOf(l.sub.URL)})
		return jobs.Start(l.tx, l.state, &webhook.Job{
			Workspace: l.sub.Workspace, Subscription: l.sub.Key, Kind: webhook.JobPurgeSubscription, CreatedAt: l.now,
		}, l.now)
	})
}
