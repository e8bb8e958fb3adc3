package subscriptions

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/recado-dev/recado/internal/engine/configcache"
	"github.com/recado-dev/recado/internal/service"
	"github.com/recado-dev/recado/internal/service/auth"
	"github.com/recado-dev/recado/internal/webhook"
)

// Details is a subscription as a caller may see it. Its Credentials hold only the header names, with masked values.
type Details struct {
	webhook.Subscription
	Health           webhook.Health
	OwnerActor       webhook.Actor // without a name if the owner no longer exists
	Secret           string        // a hint, or the whole secret if it was just generated
	RotationEndsAt   time.Time     // when the last older secret stops signing; zero if none does
	OmissionReasons  []string      // why the owner would not get the data of some subscribed events now
	UndeliveredCount int           // at most [webhook.MaxResultCount]
}

// State returns the subscription's status.
func (d *Details) State() webhook.State {
	return webhook.DeriveState(d.Enabled, d.IsPaused(), !d.Health.FailingSince.IsZero())
}

// LastAttemptAt returns the zero time before the first attempt.
func (d *Details) LastAttemptAt() time.Time {
	if d.Health.LastAttemptID == 0 {
		return time.Time{}
	}
	return time.UnixMicro(d.Health.LastAttemptID)
}

func (s *Service) loadDetails(
	ctx context.Context, caller *auth.Caller, configs ...*configcache.SubscriptionConfig,
) ([]*Details, error) {
	currentCatalog, err := s.Cache.GetCatalog(ctx)
	if err != nil {
		return nil, err
	}
	reader := s.Store.Read(ctx)
	subs := service.MapSlice(configs, func(c *configcache.SubscriptionConfig) *webhook.Subscription {
		return c.Subscription
	})
	health, err := reader.GetHealth(service.MapSlice(subs, func(sub *webhook.Subscription) int64 { return sub.Key })...)
	if err != nil {
		return nil, err
	}
	undeliveredCounts, err := reader.CountUndelivered(subs, webhook.MaxResultCount)
	workspace := &caller.Workspace.Workspace
	eventTypes, now := currentCatalog.ListEventTypes(workspace), s.Clock.Now()
	return service.MapSlice(configs, func(config *configcache.SubscriptionConfig) *Details {
		details := newDetails(workspace, eventTypes, config.Subscription, config.OwnerPermissions, now)
		service.SetIfPresent(&details.Health, health[config.Key]) // absent if it was deleted just now
		details.UndeliveredCount = undeliveredCounts[config.Key]
		return details
	}), err
}

// newDetails sets all but Health and UndeliveredCount.
func newDetails(
	workspace *webhook.Workspace, eventTypes []*webhook.EventType, sub *webhook.Subscription,
	owner webhook.Permissions, now time.Time,
) *Details {
	details := &Details{
		Subscription: *sub, OwnerActor: owner.Actor(), Secret: sub.Credentials.Secrets[0].Hint(),
	}
	details.Credentials = webhook.Credentials{Headers: map[string]string{}}
	for name := range sub.Credentials.Headers {
		details.Credentials.Headers[name] = webhook.Mask
	}
	for _, older := range sub.Credentials.Secrets[1:] {
		if older.IsActive(now) {
			details.RotationEndsAt = webhook.LaterOf(details.RotationEndsAt, older.ExpiresAt)
		}
	}
	if sub.IncludeData {
		typesByReason := groupOmittedTypes(workspace, eventTypes, sub.EventPatterns, owner, now)
		details.OmissionReasons = slices.Sorted(maps.Keys(typesByReason))
	}
	return details
}

// groupOmittedTypes returns, by reason, the event types that patterns select and whose data the owner would not get
// now.
func groupOmittedTypes(
	workspace *webhook.Workspace, eventTypes []*webhook.EventType, patterns []string,
	owner webhook.Permissions, now time.Time,
) map[string][]string {
	namesByReason := map[string][]string{}
	for _, eventType := range eventTypes {
		if eventType.IsInPlan(workspace) && webhook.MatchesAnyPattern(patterns, eventType.Name) {
			if reason := string(webhook.DataOmissionReason(true, &webhook.Event{}, eventType, owner, now)); reason != "" {
				namesByReason[reason] = append(namesByReason[reason], eventType.Name)
			}
		}
	}
	return namesByReason
}

// Preview is the effect that saving a patch would have.
type Preview struct {
	TransfersOwnership bool
	// OmittedTypes has, by reason, the event types whose data would not be sent even if it were requested.
	OmittedTypes map[string][]string
}

// PreviewPatch returns the effect of a patch on a subscription or, with an empty id, on a new one.
// The patch may be incomplete: it is not rejected, and no host is resolved.
func (s *Service) PreviewPatch(
	ctx context.Context, caller *auth.Caller, id string, patch Patch,
) (preview Preview, err error) {
	if err := caller.RequireScope(webhook.ScopeWrite); err != nil {
		return preview, err
	}
	currentCatalog, err := s.Cache.GetCatalog(ctx)
	if err != nil {
		return preview, err
	}
	workspace, owner := &caller.Workspace.Workspace, caller.Permissions
	var patterns []string
	if id != "" {
		config, err := caller.GetSubscription(webhook.ScopeWrite, id)
		if err != nil {
			return preview, err
		}
		after, err := s.applyPatch(currentCatalog, workspace, config.Subscription, patch)
		// While the patch is invalid, assume the case that needs a warning.
		if err != nil || slices.ContainsFunc(webhook.ChangedFields(config.Subscription, after), webhook.TransfersOwnership) {
			preview.TransfersOwnership = config.Owner != caller.Permissions.Principal
		} else {
			owner = config.OwnerPermissions
		}
		patterns = config.EventPatterns
	}
	service.SetIfPresent(&patterns, patch.Events)
	eventTypes := currentCatalog.ListEventTypes(workspace)
	preview.OmittedTypes = groupOmittedTypes(workspace, eventTypes, patterns, owner, s.Clock.Now())
	return preview, nil
}
