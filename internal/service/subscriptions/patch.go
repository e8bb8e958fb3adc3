package subscriptions

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/recado-dev/recado/internal/apperror"
	"github.com/recado-dev/recado/internal/engine/configcache"
	"github.com/recado-dev/recado/internal/engine/egress"
	"github.com/recado-dev/recado/internal/service"
	"github.com/recado-dev/recado/internal/service/auth"
	"github.com/recado-dev/recado/internal/service/catalog"
	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/webhook"
	"github.com/recado-dev/recado/internal/webhook/filter"
	"github.com/recado-dev/recado/internal/webhook/format"
)

const (
	minSecretLength, maxSecretLength = 16, 256
	minRateLimit, maxRateLimit       = 0.001, 1_000_000.0
	maxConcurrency                   = 1000
)

// Patch changes a subscription.
type Patch struct {
	URL            *string
	Events         *[]string
	Description    *string
	Enabled        *bool
	IncludeData    *bool
	Format         *webhook.FormatName
	Policy         *string
	Secret         *string
	Headers        *map[string]string
	Filter         *string
	RateLimit      service.Nullable[float64] // null removes the limit
	MaxConcurrency service.Nullable[int]     // null restores the default
	Ordered        *bool
}

// validateSubscription returns a patched copy of sub, and the catalog that it was checked against.
// It resolves the host of a new URL, so it must not run in a transaction.
func (s *Service) validateSubscription(
	ctx context.Context, caller *auth.Caller, sub *webhook.Subscription, patch Patch,
) (*configcache.Catalog, *webhook.Subscription, error) {
	currentCatalog, err := s.Cache.GetLatestCatalog(ctx)
	if err != nil {
		return nil, nil, err
	}
	patched, err := s.applyPatch(currentCatalog, &caller.Workspace.Workspace, sub, patch)
	if err != nil || patched.URL == sub.URL {
		return currentCatalog, patched, err
	}
	target, err := egress.ParseURL(patched.URL)
	if err == nil {
		err = s.Egress.ValidateDestination(ctx, target, caller.Workspace.NetworkPolicy())
	}
	return currentCatalog, patched, err
}

// applyPatch returns a patched and validated copy of sub. A sub whose Key is 0 is being created.
func (s *Service) applyPatch(
	currentCatalog *configcache.Catalog, workspace *webhook.Workspace, sub *webhook.Subscription, patch Patch,
) (*webhook.Subscription, error) {
	next := *sub
	service.SetIfPresent(&next.Description, patch.Description)
	service.SetIfPresent(&next.Enabled, patch.Enabled)
	service.SetIfPresent(&next.IncludeData, patch.IncludeData)
	service.SetIfPresent(&next.Format, patch.Format)
	service.SetIfPresent(&next.Policy, patch.Policy)
	service.SetIfPresent(&next.Ordered, patch.Ordered)
	service.SetIfPresent(&next.Filter, patch.Filter)
	next.Filter = strings.TrimRightFunc(next.Filter, unicode.IsSpace)
	if patch.RateLimit.Present {
		next.Limits.Rate = *cmp.Or(patch.RateLimit.Value, new(0.0))
	}
	if patch.MaxConcurrency.Present {
		next.Limits.Concurrency = *cmp.Or(patch.MaxConcurrency.Value, new(webhook.DefaultConcurrency))
	}

	var validator webhook.Validator
	if sub.Key == 0 {
		validator.Require("url", patch.URL != nil)
		validator.Require("events", patch.Events != nil)
	}
	s.applyDestination(&validator, &next, patch)
	if patch.Events != nil {
		eventTypes := currentCatalog.ListEventTypes(workspace)
		next.EventPatterns = normalizePatterns(&validator, eventTypes, *patch.Events, sub.EventPatterns)
	}
	validator.CheckText("description", next.Description, webhook.MaxDescriptionLength)
	validator.CheckEnum("format", string(next.Format),
		service.MapSlice(s.Formats.Formats, func(f *format.Format) string { return string(f.Name) })...)
	if next.Policy != sub.Policy {
		validator.CheckEnum("policy", next.Policy,
			service.MapSlice(currentCatalog.ListPolicies(), func(p *webhook.Policy) string { return p.Name })...)
	}
	if patch.RateLimit.Value != nil {
		webhook.CheckRange(&validator, "rate_limit", next.Limits.Rate, minRateLimit, maxRateLimit)
	}
	webhook.CheckRange(&validator, "max_concurrency", next.Limits.Concurrency, 1, maxConcurrency)
	if patch.Secret != nil {
		importSecret(&validator, &next, *patch.Secret)
	}
	if next.Filter != sub.Filter && next.Filter != "" {
		_, err := filter.Compile(next.Filter)
		validator.AddError(err)
		validator.CheckText("filter", next.Filter, len(next.Filter))
	}
	if err := validator.Err(); err != nil {
		return nil, err
	}
	return &next, checkPlan(currentCatalog, workspace, next.EventPatterns, sub.EventPatterns)
}

// normalizePatterns returns the patterns trimmed and distinct. A new one that selects no event type is an issue, since
// it is probably a typo that nothing else would reveal.
func normalizePatterns(
	validator *webhook.Validator, eventTypes []*webhook.EventType, patterns, stored []string,
) (normalized []string) {
	if len(patterns) == 0 {
		validator.AddIssue("events", "too_small", "Must have at least one entry, or nothing would ever be sent")
	} else if len(patterns) > webhook.MaxEventPatterns {
		validator.AddIssue("events", "too_big",
			"Must have at most %d entries; use a prefix such as lead.*, or a second subscription", webhook.MaxEventPatterns)
		return nil
	}
	for i, pattern := range patterns {
		pattern = strings.TrimSpace(pattern)
		if !slices.Contains(stored, pattern) {
			service.CheckEventPattern(validator, fmt.Sprintf("events.%d", i), eventTypes, pattern)
		}
		if !slices.Contains(normalized, pattern) {
			normalized = append(normalized, pattern)
		}
	}
	return normalized
}

// checkPlan rejects a newly named event type that the plan lacks. One lost in a downgrade may stay, undelivered.
func checkPlan(currentCatalog *configcache.Catalog, workspace *webhook.Workspace, patterns, stored []string) error {
	for i, pattern := range patterns {
		if !slices.Contains(stored, pattern) && !currentCatalog.GetEventType(pattern).IsInPlan(workspace) {
			appErr := apperror.NewError(apperror.CodePlanRestricted, "%s is not in this workspace's plan", pattern)
			appErr.Issues = []apperror.Issue{
				{Path: fmt.Sprintf("events.%d", i), Code: "plan_restricted", Message: appErr.Message},
			}
			return appErr
		}
	}
	return nil
}

func importSecret(validator *webhook.Validator, sub *webhook.Subscription, secret string) {
	secret = strings.Trim(secret, "\r\n") // as copied from a file
	isPrintable := !strings.ContainsFunc(secret, func(r rune) bool { return !unicode.IsPrint(r) })
	switch length := utf8.RuneCountInString(secret); {
	case sub.Key != 0 && sub.Credentials.Secrets[0].MatchesHintOrValue(secret): // a response sent back unchanged
	case sub.Key != 0:
		validator.AddIssue("secret", "read_only", "Can be given only at creation; use rotate-secret")
	case format.IsAsymmetricKey(secret):
		validator.AddIssue("secret", "asymmetric_key",
			"Ed25519 keys (whsk_, whpk_) are not supported; import an HMAC secret, or omit secret to generate one")
	case length < minSecretLength || length > maxSecretLength || !isPrintable:
		validator.AddIssue("secret", "invalid_secret",
			"Must be %d to %d printable characters", minSecretLength, maxSecretLength)
	default:
		sub.Credentials.Secrets = []webhook.Secret{{Value: secret, Imported: true}}
	}
}

// checkCatalogReferences fails if a policy or an event type referenced by after, but not by before, has been deleted
// since checkedCatalog was read. It locks the catalog, so a later deletion waits and then finds the subscription.
func checkCatalogReferences(
	tx *store.Tx, checkedCatalog *configcache.Catalog, before, after *webhook.Subscription,
) error {
	if before.Policy == after.Policy && slices.Equal(before.EventPatterns, after.EventPatterns) {
		return nil
	}
	if revision, err := tx.LockCatalog(); err != nil || revision == checkedCatalog.Revision {
		return err
	}
	if policy, err := catalog.FindPolicy(tx, after.Policy); err != nil {
		return err
	} else if policy == nil {
		return apperror.InvalidField("policy", "invalid_enum_value", "The policy %s has been deleted", after.Policy)
	}
	for i, pattern := range after.EventPatterns {
		if eventType, err := tx.GetEventType(pattern); store.IgnoreNotFound(err) != nil {
			return err
		} else if err == nil && eventType.Deleted && !slices.Contains(before.EventPatterns, pattern) {
			return apperror.InvalidField(fmt.Sprintf("events.%d", i), "invalid_enum_value",
				"The event type %s has been deleted", pattern)
		}
	}
	return nil
}
