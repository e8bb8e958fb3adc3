package history

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/recado-dev/recado/internal/apperror"
	"github.com/recado-dev/recado/internal/service"
	"github.com/recado-dev/recado/internal/service/auth"
	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/webhook"
	"github.com/recado-dev/recado/internal/webhook/format"
)

// MaxFeedWait is the longest that a long poll waits for an event.
const MaxFeedWait = 30 * time.Second

var errCursorExpired = apperror.NewError(apperror.CodeCursorExpired,
	"Events after that cursor are past the retention; start again without a cursor, or with since")

// FeedQuery selects a workspace's next events.
type FeedQuery struct {
	service.PageQuery
	Since         time.Time // the start if there is no cursor; zero means the oldest retained event
	EventPatterns []string  // empty means all
	IncludeData   bool
	Wait          time.Duration
}

// ReadFeed returns the workspace's events, oldest first, as notice envelopes under the caller's own permissions.
// Sequence numbers are assigned under a lock and have no gaps, so following the cursor misses no event.
func (s *Service) ReadFeed(
	ctx context.Context, caller *auth.Caller, q FeedQuery,
) (page service.Page[json.RawMessage], err error) {
	if err := caller.RequireScope(webhook.ScopeEventsRead); err != nil {
		return page, err
	}
	seq, err := s.findFeedStart(ctx, caller, q)
	if err != nil {
		return page, err
	}
	timeout := time.After(q.Wait)
	for shouldWait := q.Wait > 0; ; {
		changed := s.Cache.WatchWorkspace(caller.Workspace.Key) // before the read, so that no event during it is missed
		var hasMore bool
		page.Items, seq, hasMore, err = s.readFeedPage(ctx, caller, seq, q)
		switch {
		case errors.Is(err, errCursorExpired) && q.Cursor == "":
			continue // retention has just moved the start
		case err != nil:
			return page, err
		case len(page.Items) > 0 || hasMore || !shouldWait:
			page.NextCursor, err = s.encodeFeedCursor(ctx, caller, q.PageQuery, seq)
			return page, err
		}
		err = s.Auth.WaitWithoutSlot(ctx, caller, func() error {
			select {
			case <-changed:
			case <-timeout:
				shouldWait = false
			case <-s.ShutdownStarted:
				shouldWait = false
			case <-ctx.Done():
			}
			return ctx.Err()
		})
		if err := cmp.Or(err, caller.RequireScope(webhook.ScopeEventsRead)); err != nil {
			return page, err
		}
	}
}

// findFeedStart validates the query, and returns the sequence number after which to read.
func (s *Service) findFeedStart(ctx context.Context, caller *auth.Caller, q FeedQuery) (int64, error) {
	catalog, err := s.Cache.GetLatestCatalog(ctx)
	if err != nil {
		return 0, err
	}
	if len(q.EventPatterns) > webhook.MaxEventPatterns {
		return 0, apperror.InvalidQuery("events", "too_big",
			"Must have at most %d entries; use a prefix such as lead.*", webhook.MaxEventPatterns)
	}
	var validator webhook.Validator
	for _, pattern := range q.EventPatterns {
		service.CheckEventPattern(&validator, "events", catalog.ListEventTypes(&caller.Workspace.Workspace), pattern)
	}
	if err := validator.QueryErr(); err != nil {
		return 0, err
	}
	if q.Cursor == "" {
		afterSeq, _, err := FindSeqRange(s.Store.Read(ctx), caller.State, q.Since, time.Time{}, s.Clock.Now())
		return max(afterSeq, caller.State.PrunedSeq), err
	}
	return s.resolveFeedCursor(ctx, caller, q.PageQuery)
}

// readFeedPage returns the page after afterSeq, the sequence number to continue after, and whether more is readable
// now. With errCursorExpired, nextSeq is the first position that has not expired.
func (s *Service) readFeedPage(
	ctx context.Context, caller *auth.Caller, afterSeq int64, q FeedQuery,
) (envelopes []json.RawMessage, nextSeq int64, hasMore bool, err error) {
	catalog, err := s.Cache.GetCatalog(ctx)
	if err != nil {
		return nil, 0, false, err
	}
	reader, workspace := s.Store.Read(ctx), &caller.Workspace.Workspace
	nextSeq = afterSeq
	fetchBatch := func(_ *store.EventSummary, count int) ([]*store.EventSummary, error) {
		return reader.ListEventSummaries(workspace.Key, nextSeq, count)
	}
	summaries, last, err := service.ScanRows(q.PageSize(), 0, fetchBatch, func(event *store.EventSummary) bool {
		nextSeq = event.Seq
		return event.Type != webhook.TypeTest && catalog.GetEventType(event.Type).IsInPlan(workspace) &&
			(len(q.EventPatterns) == 0 || webhook.MatchesAnyPattern(q.EventPatterns, event.Type))
	})
	if err != nil {
		return nil, 0, false, err
	}
	summaries, last = service.TruncateBySize(summaries, last, func(event *store.EventSummary) int { return event.Size })
	if last != nil {
		nextSeq = last.Seq
	}
	seqs := service.MapSlice(summaries, func(event *store.EventSummary) int64 { return event.Seq })
	events, err := caller.Workspace.ReadEvents(reader, seqs...)
	if err != nil {
		return nil, 0, false, err
	}
	// Checked last, so that retention during the read cannot leave an unreported gap.
	state, err := reader.GetWorkspaceState(workspace.Key)
	if err != nil {
		return nil, 0, false, service.MapNotFound(err, "Workspace")
	} else if state.PrunedSeq > afterSeq {
		return nil, state.PrunedSeq, false, errCursorExpired
	}
	// A type that another node has just created must not read as unknown.
	if catalog, err = s.Cache.GetLatestCatalog(ctx); err != nil {
		return nil, 0, false, err
	}
	now := s.Clock.Now()
	for _, summary := range summaries {
		event, eventType := events[summary.Seq], catalog.GetEventType(summary.Type)
		if event != nil && eventType.IsInPlan(workspace) {
			reason := webhook.DataOmissionReason(q.IncludeData, event, eventType, caller.Permissions, now)
			envelope := format.Envelope{Workspace: workspace, Event: event, OmissionReason: reason}
			envelopes = append(envelopes, format.Notice.BuildBody(envelope))
		}
	}
	return envelopes, nextSeq, last != nil, nil
}
