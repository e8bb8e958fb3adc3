package catalog

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"time"

	"github.com/recado-dev/recado/internal/apperror"
	"github.com/recado-dev/recado/internal/service"
	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/timefmt"
	"github.com/recado-dev/recado/internal/webhook"
)

const (
	maxDelayCount      = 100
	maxMinFailedEvents = 1000 // a failing subscription stores that many sequence numbers
	maxPolicyDuration  = 365 * 24 * time.Hour
)

// PolicyPatch changes a retry policy.
type PolicyPatch struct {
	Timeout                    *time.Duration
	Delays                     *[]time.Duration
	Jitter                     *float64
	PauseAfterFailedDeliveries *int
	PauseAfterFailedAttempts   *int
	PauseAfterFailing          *time.Duration
	PauseMinFailedEvents       *int
	PauseGrace                 *time.Duration
	PauseOnGone                *bool
	WarnAfterFailing           *time.Duration
}

// PutPolicy creates or updates a policy.
func (s *Service) PutPolicy(ctx context.Context, name string, patch PolicyPatch) (*webhook.Policy, error) {
	var change Change[webhook.Policy]
	err := service.WriteCatalog(ctx, s.Store, func(tx *store.Tx) (err error) {
		change, err = putPolicy(tx, name, patch, false)
		return err
	})
	return change.After, err
}

// FindPolicy returns the stored policy of that name, or else the built-in one, or else nil.
func FindPolicy(tx *store.Tx, name string) (*webhook.Policy, error) {
	stored, err := tx.GetPolicy(name)
	return cmp.Or(stored, webhook.BuiltInPolicies()[name]), store.IgnoreNotFound(err)
}

// putPolicy applies patch to the stored policy or, with shouldReplace, to its built-in values or the standard policy.
func putPolicy(
	tx *store.Tx, name string, patch PolicyPatch, shouldReplace bool,
) (change Change[webhook.Policy], err error) {
	var validator webhook.Validator
	validator.CheckID("name", name)
	if err := validator.Err(); err != nil {
		return change, err
	}
	if change.Before, err = FindPolicy(tx, name); err != nil {
		return change, err
	}
	standard, err := FindPolicy(tx, webhook.PolicyStandard)
	if err != nil {
		return change, err
	}
	policy := *cmp.Or(change.Before, standard)
	if shouldReplace {
		policy = *cmp.Or(webhook.BuiltInPolicies()[name], standard)
	}
	policy.Name, change.Name, change.After = name, name, &policy
	if err = patch.applyTo(&policy); err == nil {
		tx.SavePolicy(&policy)
	}
	return change, err
}

func (p PolicyPatch) applyTo(policy *webhook.Policy) error {
	var validator webhook.Validator
	setDuration := func(path string, stored, patch *time.Duration, low, high time.Duration) {
		service.SetIfPresent(stored, patch)
		webhook.CheckRange(&validator, path, timefmt.Duration(*stored), timefmt.Duration(low), timefmt.Duration(high))
	}
	setCount := func(path string, stored, patch *int, high int) {
		service.SetIfPresent(stored, patch)
		webhook.CheckRange(&validator, path, *stored, 0, high)
	}
	setDuration("timeout", &policy.Timeout, p.Timeout, time.Millisecond, webhook.MaxTimeout)
	service.SetIfPresent(&policy.Delays, p.Delays)
	for i := range policy.Delays {
		setDuration(fmt.Sprintf("delays.%d", i), &policy.Delays[i], nil, 0, maxPolicyDuration)
	}
	if len(policy.Delays) > maxDelayCount {
		validator.AddIssue("delays", "too_big", "Must have at most %d entries", maxDelayCount)
	}
	service.SetIfPresent(&policy.Jitter, p.Jitter)
	webhook.CheckRange(&validator, "jitter", policy.Jitter, 0, 1)
	setCount("pause_after_failed_deliveries",
		&policy.PauseAfterFailedDeliveries, p.PauseAfterFailedDeliveries, math.MaxInt32)
	setCount("pause_after_failed_attempts", &policy.PauseAfterFailedAttempts, p.PauseAfterFailedAttempts, math.MaxInt32)
	setDuration("pause_after_failing", &policy.PauseAfterFailing, p.PauseAfterFailing, 0, maxPolicyDuration)
	setCount("pause_min_failed_events", &policy.PauseMinFailedEvents, p.PauseMinFailedEvents, maxMinFailedEvents)
	setDuration("pause_grace", &policy.PauseGrace, p.PauseGrace, 0, maxPolicyDuration)
	setDuration("warn_after_failing", &policy.WarnAfterFailing, p.WarnAfterFailing, 0, maxPolicyDuration)
	service.SetIfPresent(&policy.PauseOnGone, p.PauseOnGone)
	return validator.Err()
}

// GetPolicy returns one policy.
func (s *Service) GetPolicy(ctx context.Context, name string) (*webhook.Policy, error) {
	catalog, err := s.Cache.GetLatestCatalog(ctx)
	if err != nil {
		return nil, err
	}
	if policy := catalog.FindPolicy(name); policy != nil {
		return policy, nil
	}
	return nil, apperror.NotFound("Policy")
}

// ListPolicies lists the policies by name.
func (s *Service) ListPolicies(
	ctx context.Context, q service.PageQuery,
) (page service.Page[*webhook.Policy], err error) {
	catalog, err := s.Cache.GetLatestCatalog(ctx)
	if err != nil {
		return page, err
	}
	return service.SlicePage(q, "policies", catalog.ListPolicies(), func(p *webhook.Policy) string { return p.Name })
}

// DeletePolicy deletes a policy that is not built in and that no subscription uses.
func (s *Service) DeletePolicy(ctx context.Context, name string) error {
	if webhook.BuiltInPolicies()[name] != nil {
		return apperror.NewError(apperror.CodeConflict, "%s is built in: it can be changed, but not deleted", name)
	}
	return service.WriteCatalog(ctx, s.Store, func(tx *store.Tx) error {
		if isInUse, err := tx.IsPolicyInUse(name); err != nil {
			return err
		} else if isInUse {
			return apperror.NewError(apperror.CodeConflict, "A subscription has the policy %s, so it cannot be deleted", name)
		}
		return service.MapNotFound(tx.DeletePolicy(name), "Policy")
	})
}
