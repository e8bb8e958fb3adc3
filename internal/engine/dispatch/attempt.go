package dispatch

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/recado-dev/recado/internal/engine/configcache"
	"github.com/recado-dev/recado/internal/engine/recorder"
	"github.com/recado-dev/recado/internal/engine/scheduler"
	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/webhook"
	"github.com/recado-dev/recado/internal/webhook/format"
)

const (
	// A timeout that is detected stallMargin late means that this process was stalled, not the receiver.
	stallMargin = time.Second
	// maxPreparationTime, plus the cache's age, keeps an attempt within a second of the permissions that it uses.
	maxPreparationTime = 150 * time.Millisecond
	// localFailureDelay is how long a subscription waits after a local failure, so that its backlog does not spin.
	localFailureDelay = time.Second
)

// After these errors the task is tried again shortly, and no attempt is counted.
var (
	errLeaseExpiring    = errors.New("the lease would not outlast the attempt")
	errStalePermissions = errors.New("the permissions were read too long ago")
	errNodeStalled      = errors.New("this node was stalled during the attempt")
)

// errTaskObsolete means that the task's subscription was stopped or deleted, and that a job is removing the task.
var errTaskObsolete = errors.New("the task is obsolete")

// runAttempt sends one task. If there is no result to record, it returns when to read the task again.
func (d *Dispatcher) runAttempt(a assignment) (*recorder.Result, scheduler.AttemptOutcome, time.Time) {
	result, err := d.sendTask(a)
	if errors.Is(err, errStalePermissions) {
		result, err = d.sendTask(a) // retry: the first call cached the configuration
	}
	switch {
	case err == nil:
	case errors.Is(err, errTaskObsolete) || errors.Is(err, store.ErrNotFound):
		return nil, scheduler.NotSent, webhook.MaxTime
	case errors.Is(err, errLeaseExpiring) || errors.Is(err, errStalePermissions) || errors.Is(err, errNodeStalled) ||
		errors.Is(err, store.ErrUnavailable):
		return nil, scheduler.NotSent, d.Clock.Now().Add(errorRetryDelay)
	default:
		now := d.Clock.Now()
		d.localFailureTimes.Store(a.Subscription, now)
		d.reportLocalFailure(a.Workspace, err)
		a.NotBefore = now.Add(localFailureDelay)
		return nil, scheduler.NotSent, a.NotBefore
	}
	if result.RetryAfter > 0 {
		a.NotBefore = result.EndedAt.Add(result.RetryAfter)
	}
	return result, classifyAttempt(result.Attempt), webhook.MaxTime
}

func classifyAttempt(attempt *webhook.Attempt) scheduler.AttemptOutcome {
	if attempt == nil {
		return scheduler.NotSent
	}
	switch attempt.StatusCode {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return scheduler.Overloaded
	}
	if attempt.TimedOut() {
		return scheduler.TimedOut
	}
	return scheduler.Responded
}

// sendTask decides from the current configuration whether to send, where, and with which data.
func (d *Dispatcher) sendTask(a assignment) (*recorder.Result, error) {
	startedAt := time.Now()
	config, event, err := d.loadConfigAndEvent(a.Item)
	if err != nil {
		return nil, err
	}
	sub := config.FindSubscription(a.Subscription)
	if sub == nil || !a.IsManual() && a.Generation != sub.Generation {
		return nil, errTaskObsolete
	}
	result := &recorder.Result{
		Item: a.Item, LeaseEpoch: a.shard.epoch, SubscriptionAtAttempt: sub.Subscription, DataRevision: config.Revision,
	}
	if event == nil || !sub.Enabled {
		return result, nil
	}
	catalog, err := d.Cache.GetCatalog(d.workCtx)
	if err == nil && (catalog.GetEventType(event.Type).Deleted || catalog.FindPolicy(sub.Policy) == nil) {
		catalog, err = d.Cache.GetLatestCatalog(d.workCtx) // another node may have just added it
	}
	if err != nil {
		return nil, err
	}
	target, targetErr := sub.Target()
	wireFormat, formatErr := d.Formats.Lookup(sub.Format)
	if err := errors.Join(targetErr, formatErr); err != nil {
		return nil, fmt.Errorf("prepare subscription %s: %w", sub.ID, err)
	}
	result.Policy = cmp.Or(catalog.FindPolicy(sub.Policy), catalog.FindPolicy(webhook.PolicyStandard))
	timeout := result.Policy.Timeout
	if !d.Leases.OutlastsTimeout(timeout) {
		return nil, errLeaseExpiring
	}

	now := d.Clock.Now()
	if time.Since(startedAt) > maxPreparationTime {
		return nil, errStalePermissions
	}
	eventType := catalog.GetEventType(event.Type)
	reason := webhook.DataOmissionReason(sub.IncludeData, event, eventType, sub.OwnerPermissions, now)
	header, body := wireFormat.BuildRequest(format.Message{
		Envelope:       format.Envelope{Workspace: &config.Workspace, Event: event, OmissionReason: reason},
		SubscriptionID: sub.ID, AttemptNumber: a.AttemptCount + 1, Secrets: sub.Credentials.Secrets,
	}, now)
	result.EventID, result.EventType = event.ID, event.Type
	a.Event = nil // the body has its own copy
	response, err := target.Post(d.workCtx, header, body, timeout)
	if err != nil {
		return nil, err
	}
	if response.StatusCode == 0 && response.Latency > timeout+stallMargin {
		return nil, errNodeStalled
	}

	result.EndedAt = d.Clock.Now()
	result.RetryAfter = webhook.ParseRetryAfter(response.StatusCode, response.RetryAfter, result.EndedAt)
	result.Attempt = &webhook.Attempt{
		Subscription: a.Subscription, Seq: a.Seq, Number: a.AttemptCount + 1, RedeliveredAttemptID: a.RedeliveredAttemptID,
		Format: sub.Format, OmissionReason: reason, StatusCode: response.StatusCode, Error: response.Error,
		Latency: response.Latency, ResponseExcerpt: response.Excerpt, RedirectLocation: response.RedirectLocation,
	}
	if !result.Attempt.Succeeded() {
		result.BlockedUntil = webhook.EarlierOf(d.takeBlockedTime(a), now)
	}
	if result.RetryAfter > 0 && d.hasURLChanged(sub) {
		result.RetryAfter = 0
	}
	d.ObserveAttempt(result.Attempt, now.Sub(a.DueAt))
	return result, nil
}

// takeBlockedTime returns the last time at which this node could not send to the assignment's subscription.
func (d *Dispatcher) takeBlockedTime(a assignment) time.Time {
	value, _ := d.localFailureTimes.LoadAndDelete(a.Subscription)
	failedAt, _ := value.(time.Time)
	return webhook.LaterOf(failedAt, a.shard.acquiredAt)
}

// hasURLChanged reports whether a subscription is known to have another URL now. The recorder checks again under lock.
func (d *Dispatcher) hasURLChanged(sub *configcache.SubscriptionConfig) bool {
	config, err := d.Cache.GetWorkspace(d.workCtx, sub.Workspace, 0)
	return err == nil && cmp.Or(config.FindSubscription(sub.Key), sub).URL != sub.URL
}

// loadConfigAndEvent reads the event unless the item has it and nothing was erased since. A deleted event is nil.
func (d *Dispatcher) loadConfigAndEvent(item *scheduler.Item) (*configcache.WorkspaceConfig, *webhook.Event, error) {
	for {
		config, err := d.Cache.GetWorkspace(d.workCtx, item.Workspace, item.Revision)
		if err != nil || item.Event != nil && item.Revision >= config.ErasureRevision {
			return config, item.Event, err
		}
		events, err := config.ReadEvents(d.Store.Read(d.workCtx), item.Seq)
		if err != nil {
			return nil, nil, err
		}
		item.Event, item.Revision = events[item.Seq], config.Revision
		if item.Event == nil {
			return config, nil, nil
		}
		// The read took time, so the loop checks the permissions again.
	}
}
