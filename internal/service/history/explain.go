package history

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/recado-dev/recado/internal/apperror"
	"github.com/recado-dev/recado/internal/engine/configcache"
	"github.com/recado-dev/recado/internal/service"
	"github.com/recado-dev/recado/internal/service/auth"
	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/timefmt"
	"github.com/recado-dev/recado/internal/webhook"
)

// Explanation says why an event did or did not arrive.
type Explanation struct {
	Outcome string // a delivery's status, or the reason that there is no delivery
	Message string
}

// ExplainEvent says why an event did or did not arrive at a subscription.
func (s *Service) ExplainEvent(
	ctx context.Context, caller *auth.Caller, subscriptionID, eventID string,
) (explanation Explanation, err error) {
	sub, err := caller.GetSubscription(webhook.ScopeRead, subscriptionID)
	if err != nil {
		return explanation, err
	}
	parsedID, isValid := webhook.ParseEventID(eventID)
	if !isValid {
		return explanation, apperror.NotFound("Event")
	}
	reader := s.Store.Read(ctx)
	event, err := reader.GetEventMetadata(sub.Workspace, parsedID)
	if err != nil {
		return explanation, service.MapNotFound(err, "Event")
	}
	delivery, err := ReadDelivery(reader, sub.Subscription, event.Seq)
	if errors.Is(err, store.ErrNotFound) {
		catalog, err := s.Cache.GetCatalog(ctx)
		if err != nil {
			return explanation, err
		}
		return explainMissingDelivery(caller.Workspace, sub, catalog.GetEventType(event.Type), event), nil
	}
	if err == nil {
		err = delivery.rereadUntilConsistent(reader, 0)
	}
	if err != nil {
		return explanation, err
	}
	attempts, err := reader.ListAttempts(sub.Key,
		store.AttemptQuery{Seq: event.Seq, BeforeID: math.MaxInt64, Limit: service.MaxPageSize})
	var omissionReason webhook.OmissionReason // of the last successful attempt
	if i := slices.IndexFunc(attempts, (*webhook.Attempt).Succeeded); i >= 0 {
		omissionReason = attempts[i].OmissionReason
	}
	return Explanation{string(delivery.Status), explainDelivery(delivery, omissionReason)}, err
}

func explainDelivery(d *Delivery, omissionReason webhook.OmissionReason) string {
	var lastFailure string
	if last := d.LastAttempt; last != nil && !last.Succeeded() {
		lastFailure = fmt.Sprintf(" Its last attempt, number %d, failed with %s.", last.Number, last.Error)
	}
	switch {
	case d.Status == webhook.StatusSucceeded && omissionReason == webhook.OmitNotRequested:
		return "The endpoint accepted it, without its data, which the subscription had not requested."
	case d.Status == webhook.StatusSucceeded && omissionReason != "":
		return fmt.Sprintf("The endpoint accepted it, but its data was withheld: %s.", omissionReason)
	case d.Status == webhook.StatusSucceeded:
		return "The endpoint accepted it."
	case d.Status == webhook.StatusFailed:
		return "It has no attempt left." + lastFailure + " Redeliver or recover it to send it again."
	case d.SkipReason == webhook.SkipFilterError:
		return "The subscription's filter failed on it, as when it reads a field that is not there. " +
			"Guard such fields with has(), then recover it."
	case d.SkipReason == webhook.SkipExpired:
		return "It waited a whole retention period without an attempt, so it was skipped." + lastFailure +
			" Recover it to send it."
	case d.Status == webhook.StatusSkipped:
		return fmt.Sprintf("It was skipped because the subscription was %s.%s Recover it to send it.",
			d.SkipReason, lastFailure)
	case d.Status != webhook.StatusPending:
		return fmt.Sprintf("It has the unknown status %q.", d.Status)
	case d.DueAt.Equal(webhook.MaxTime):
		return fmt.Sprintf("It waits behind an earlier event with the ordering key %q.", d.Event.EffectiveOrderingKey())
	default:
		return fmt.Sprintf("It is queued, due at %s.%s", timefmt.FormatTime(d.DueAt), lastFailure)
	}
}

// explainMissingDelivery determines by elimination why an event has no delivery.
func explainMissingDelivery(
	workspace *configcache.WorkspaceConfig, sub *configcache.SubscriptionConfig,
	eventType *webhook.EventType, event *webhook.Event,
) Explanation {
	planRestricted := Explanation{"plan_restricted", event.Type + " was not in this workspace's plan."}
	isEditedSince := event.Seq <= sub.ChangedSeq
	isSubscribed := webhook.MatchesAnyPattern(sub.EventPatterns, event.Type)
	switch {
	case event.Seq <= sub.CreatedSeq:
		return Explanation{"before_subscription", "The event was accepted before this subscription existed."}
	case event.Type == webhook.TypeTest:
		return Explanation{"not_subscribed", "It is a test of another subscription."}
	case event.PlanCheck == webhook.PlanExcluded && (isEditedSince || isSubscribed):
		return planRestricted
	case isEditedSince:
		return Explanation{"changed_since",
			"It did not match when it was accepted. The subscription has been edited since, so we cannot tell why."}
	case !isSubscribed:
		return Explanation{"not_subscribed", "The subscription's events do not include " + event.Type + "."}
	case sub.Filter == "":
		return planRestricted
	case event.PlanCheck == webhook.PlanUnknown && len(eventType.Plans) > 0 && workspace.UpdatedAt.After(event.AcceptedAt):
		return Explanation{"changed_since",
			"Either the plan or the filter excluded it. The workspace has been edited since, so we cannot tell which."}
	case event.PlanCheck == webhook.PlanUnknown && !eventType.IsInPlan(&workspace.Workspace):
		return planRestricted
	default:
		return Explanation{"filtered", "The subscription's filter was false for it."}
	}
}
