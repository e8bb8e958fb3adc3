// Package history reads what has happened in a workspace: attempts, deliveries, the event feed, activity, notifications
// and the audit log. It shows event data only to a caller who may read it.
package history

import (
	"context"
	"time"

	"github.com/recado-dev/recado/internal/service"
	"github.com/recado-dev/recado/internal/service/auth"
	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/webhook"
)

// DeliveryStatuses lists the valid values of a delivery's status.
var DeliveryStatuses = []string{
	string(webhook.StatusPending), string(webhook.StatusSucceeded),
	string(webhook.StatusFailed), string(webhook.StatusSkipped),
}

// Service is safe for concurrent use.
type Service struct {
	service.Dependencies
	Auth *auth.Service
	// ShutdownStarted is closed to end the long polls, current and later.
	ShutdownStarted <-chan struct{}
}

// Query filters attempts or deliveries. Since and Until are inclusive.
type Query struct {
	service.PageQuery
	Offset       int
	EventPattern string // an event type, or a prefix such as lead.*
	EventID      string
	Status       string
	Since, Until time.Time
}

// resolveEventSeq validates the query. It returns the sequence number of EventID: 0 if that is unset, -1 if unknown.
func (q *Query) resolveEventSeq(reader store.Reader, workspaceKey int64, validStatuses ...string) (int64, error) {
	var validator webhook.Validator
	if q.Status != "" {
		validator.CheckEnum("status", q.Status, validStatuses...)
	}
	id, isValid := webhook.ParseEventID(q.EventID)
	if q.EventID != "" && !isValid {
		validator.AddIssue("event_id", "invalid_string", "Expected a UUID, or evt_ and 32 hex digits")
	}
	if err := validator.QueryErr(); err != nil || q.EventID == "" {
		return 0, err
	}
	event, err := reader.GetEventMetadata(workspaceKey, id)
	if err != nil {
		return -1, store.IgnoreNotFound(err)
	}
	return event.Seq, nil
}

// getEffectiveOffset returns 0 with a cursor, which is already past the skipped rows. A client may send both.
func (q *Query) getEffectiveOffset() int {
	if q.Cursor != "" {
		return 0
	}
	return q.Offset
}

func (q *Query) matches(eventType string, status webhook.Status) bool {
	return (q.EventPattern == "" || webhook.MatchesPattern(q.EventPattern, eventType)) &&
		(q.Status == "" || q.Status == string(status))
}

// FindSeqRange returns the sequence numbers, in (afterSeq, throughSeq], of the events accepted from since to until.
// Both times are inclusive, and a zero time leaves that end open.
func FindSeqRange(
	reader store.Reader, state *webhook.WorkspaceState, since, until, now time.Time,
) (afterSeq, throughSeq int64, err error) {
	throughSeq = state.LastSeq
	if !until.IsZero() {
		throughSeq, err = reader.FindRangeEnd(state, until.Truncate(time.Millisecond).Add(time.Millisecond), now)
	}
	if err == nil && !since.IsZero() {
		afterSeq, err = reader.FindRangeStart(state, since.Truncate(time.Millisecond), now)
	}
	return afterSeq, throughSeq, err
}

// ListAuditEntries lists what was done to the workspace's subscriptions, newest first.
func (s *Service) ListAuditEntries(
	ctx context.Context, caller *auth.Caller, q service.PageQuery,
) (page service.Page[*webhook.AuditEntry], err error) {
	if err := caller.RequireScope(webhook.ScopeAuditRead); err != nil {
		return page, err
	}
	return service.FetchPage(q, "audit", q.DecodeDescendingCursor, func(e *webhook.AuditEntry) int64 { return e.ID },
		func(beforeID int64, limit int) ([]*webhook.AuditEntry, error) {
			return s.Store.Read(ctx).ListAuditEntries(caller.Workspace.Key, beforeID, limit)
		})
}
