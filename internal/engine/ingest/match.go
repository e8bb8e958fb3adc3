package ingest

import (
	"context"
	"errors"
	"fmt"
	"hash"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/recado-dev/recado/internal/apperror"
	"github.com/recado-dev/recado/internal/engine/configcache"
	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/webhook"
	"github.com/recado-dev/recado/internal/webhook/filter"
	"github.com/recado-dev/recado/internal/webhook/format"
)

// candidate is a validated event with its recipients, matched against the cached configuration. The writer checks
// under lock that the configuration's revisions are still current.
type candidate struct {
	event           *webhook.Event
	recipients      []recipient
	config          *configcache.WorkspaceConfig
	eventType       *webhook.EventType
	catalogRevision int64
	hasExplicitID   bool      // the request has an id
	hasStableID     bool      // the id is explicit or derived, so an event with it may exist
	writtenAt       time.Time // when the outbox row was written, or zero
	isErased        bool      // the resource was erased after writtenAt

	result *Result
}

type recipient struct {
	*webhook.Subscription
	skipReason webhook.SkipReason
}

// prepareCandidate validates an event and matches it. With refreshCache, it first checks the cached configuration
// against the database.
func (p *Publisher) prepareCandidate(
	ctx context.Context, eventRequest *EventRequest, refreshCache bool,
) (*candidate, error) {
	now := p.clock.Now()
	event, err := eventRequest.buildEvent(now)
	if err != nil {
		return nil, err
	}
	hasher := p.hasherPool.Get().(hash.Hash) //nolint:forcetypeassert // the pool holds nothing else
	event.Digest = eventRequest.computeDigest(hasher, event)
	p.hasherPool.Put(hasher)

	config, catalog, err := p.getConfig(ctx, eventRequest.WorkspaceID, refreshCache)
	if err != nil {
		return nil, err
	}
	eventType := catalog.GetEventType(eventRequest.Type)
	if !eventType.ExistsIn(&config.Workspace) {
		return nil, newUnknownTypeError(catalog, &config.Workspace, eventRequest.Type)
	}
	if eventType.BuiltIn && !eventRequest.IsBuiltIn {
		return nil, apperror.InvalidField("type", "reserved", "%s is sent only by Recado itself", eventType.Name)
	}
	err = errors.Join(validateChanges(event.Changes, eventType), catalog.ValidateData(eventType.Name, event.Data))
	if err != nil {
		return nil, err
	}

	event.Workspace = config.Key
	event.Version = eventType.Version
	event.ResourceType = eventType.ResourceType
	if event.ResourceURL == "" {
		event.ResourceURL = eventType.BuildResourceURL(event.ResourceID)
	}
	if eventType.Sensitive {
		event.Data, event.OmissionReason = nil, webhook.OmitSensitive
	}
	c := &candidate{
		event: event, eventType: eventType, catalogRevision: catalog.Revision, writtenAt: eventRequest.WrittenAt,
		hasExplicitID: eventRequest.ID != "", hasStableID: eventRequest.ID != "" || eventRequest.DefaultID != uuid.Nil,
	}
	c.matchSubscriptions(config, now)
	return c, nil
}

func (p *Publisher) getConfig(
	ctx context.Context, workspaceID string, refreshCache bool,
) (*configcache.WorkspaceConfig, *configcache.Catalog, error) {
	config, err := p.cache.GetWorkspaceByID(ctx, workspaceID)
	if errors.Is(err, store.ErrNotFound) {
		err = apperror.InvalidField("workspace_id", "unknown_workspace", "Unknown workspace %.128q", workspaceID)
	}
	if err != nil {
		return nil, nil, err
	}
	if !refreshCache {
		catalog, err := p.cache.GetCatalog(ctx)
		return config, catalog, err
	}
	if _, _, err := p.cache.GetLatestWorkspace(ctx, config.Key); store.IgnoreNotFound(err) != nil {
		return nil, nil, err
	}
	if _, err := p.cache.GetLatestCatalog(ctx); err != nil {
		return nil, nil, err
	}
	return p.getConfig(ctx, workspaceID, false)
}

func newUnknownTypeError(catalog *configcache.Catalog, workspace *webhook.Workspace, name string) error {
	var validNames []string
	for _, eventType := range catalog.ListEventTypes(workspace) {
		if !eventType.BuiltIn {
			validNames = append(validNames, eventType.Name)
		}
	}
	var validator webhook.Validator
	validator.CheckEnum("type", name, validNames...)
	return validator.Err()
}

// matchSubscriptions finds the subscriptions that get a delivery of the event.
func (c *candidate) matchSubscriptions(config *configcache.WorkspaceConfig, now time.Time) {
	previous := *c
	event, eventType := c.event, c.eventType
	c.config = config
	c.recipients = nil
	event.QueuedCount = 0
	event.PlanCheck = webhook.PlanIncluded
	if !eventType.IsInPlan(&config.Workspace) {
		event.PlanCheck = webhook.PlanExcluded
		return
	}
	evaluator := filterEvaluator{workspace: &config.Workspace, event: event}
	for _, subscription := range config.Subscriptions {
		if !webhook.MatchesAnyPattern(subscription.EventPatterns, event.Type) {
			continue
		}
		skipReason := subscription.CurrentSkipReason()
		if subscription.CompiledFilter != nil {
			passed, failed, isCached := previous.getFilterResult(subscription)
			if !isCached {
				var err error
				omissionReason := webhook.DataOmissionReason(
					subscription.IncludeData, event, eventType, subscription.OwnerPermissions, now)
				passed, err = evaluator.evaluate(subscription, omissionReason)
				failed = err != nil
			}
			if failed {
				skipReason = webhook.SkipFilterError
			} else if !passed {
				continue
			}
		}
		c.recipients = append(c.recipients, recipient{subscription.Subscription, skipReason})
		if skipReason == "" {
			event.QueuedCount++
		}
	}
}

// getFilterResult returns the result of a subscription's filter from the previous match, if the filter was evaluated
// then and neither it nor its input has changed.
func (c *candidate) getFilterResult(subscription *configcache.SubscriptionConfig) (passed, failed, isCached bool) {
	if c.config == nil || !c.eventType.IsInPlan(&c.config.Workspace) {
		return false, false, false
	}
	previous := c.config.FindSubscription(subscription.Key)
	if previous == nil || previous.Filter != subscription.Filter || previous.IncludeData != subscription.IncludeData ||
		previous.Owner != subscription.Owner || !webhook.MatchesAnyPattern(previous.EventPatterns, c.event.Type) {
		return false, false, false
	}
	i := slices.IndexFunc(c.recipients, func(r recipient) bool { return r.Key == subscription.Key })
	return i >= 0, i >= 0 && c.recipients[i].skipReason == webhook.SkipFilterError, true
}

// rematchUnderLock matches a request again while its workspace states are locked, so the configuration cannot change
// before the commit.
func (p *Publisher) rematchUnderLock(tx *store.Tx, batch *commitBatch, r *commitRequest) (err error) {
	defer func() {
		// Filters run on user data, and a panic must not end the writer's goroutine. The request fails with the error.
		if value := recover(); value != nil {
			err = fmt.Errorf("panic while matching an event: %v", value)
		}
	}()
	configs := map[int64]*configcache.WorkspaceConfig{}
	for _, candidate := range r.candidates {
		key := candidate.event.Workspace
		if state := batch.States[key]; state == nil || candidate.config.Revision >= state.RoutingRevision {
			continue
		}
		if configs[key] == nil {
			configs[key], err = p.cache.LoadWorkspace(tx.Reader, candidate.config)
			if configs[key] == nil {
				// If the workspace was deleted, the request stays stale and its next attempt reports that.
				return store.IgnoreNotFound(err)
			}
		}
		candidate.matchSubscriptions(configs[key], batch.now)
	}
	return nil
}

// filterEvaluator runs filters on one event. It decodes the event once for each omission reason.
type filterEvaluator struct {
	workspace *webhook.Workspace
	event     *webhook.Event
	inputs    map[webhook.OmissionReason]filter.Input
}

func (f *filterEvaluator) evaluate(
	subscription *configcache.SubscriptionConfig, omissionReason webhook.OmissionReason,
) (bool, error) {
	program, err := subscription.CompiledFilter()
	if err != nil {
		return false, err
	}
	if f.inputs == nil {
		f.inputs = map[webhook.OmissionReason]filter.Input{}
	}
	if f.inputs[omissionReason] == nil {
		envelope := format.Envelope{Workspace: f.workspace, Event: f.event, OmissionReason: omissionReason}
		input, err := filter.NewInput(format.Notice.BuildBody(envelope))
		if err != nil {
			return false, err
		}
		f.inputs[omissionReason] = input
	}
	return program.Match(f.inputs[omissionReason])
}
