package history

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/recado-dev/recado/internal/apperror"
	"github.com/recado-dev/recado/internal/service"
	"github.com/recado-dev/recado/internal/service/auth"
	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/webhook"
	"github.com/recado-dev/recado/internal/webhook/format"
)

// Attempt is a row of the attempt log as one caller may see it.
type Attempt struct {
	webhook.Attempt
	SubscriptionID string
	EventID        uuid.UUID
	EventType      string
	RequestBody    []byte
	// RedactionReason is why RequestBody lacks the data that was sent. If it is set, ResponseExcerpt
	// and RedirectLocation are empty.
	RedactionReason webhook.OmissionReason
}

func getAttemptSeq(attempt *webhook.Attempt) int64 { return attempt.Seq }

// ListAttempts lists a subscription's attempts, newest first.
func (s *Service) ListAttempts(
	ctx context.Context, caller *auth.Caller, subscriptionID string, q Query,
) (page service.Page[*Attempt], err error) {
	sub, err := caller.GetSubscription(webhook.ScopeRead, subscriptionID)
	if err != nil {
		return page, err
	}
	attempts, last, err := scanAttempts(s.Store.Read(ctx), sub.Subscription, q)
	if err != nil {
		return page, err
	}
	if last != nil {
		page.NextCursor = service.EncodeCursor("log", last.ID)
	}
	page.Items, err = s.buildAttempts(ctx, caller, sub.ID, attempts)
	return page, err
}

// scanAttempts returns a page of attempts and, if the log continues, the attempt after which it does.
func scanAttempts(
	reader store.Reader, sub *webhook.Subscription, q Query,
) (attempts []*webhook.Attempt, last *webhook.Attempt, err error) {
	query := store.AttemptQuery{
		FailedOnly: q.Status == string(webhook.StatusFailed), FromID: q.Since.Truncate(time.Millisecond).UnixMicro(),
	}
	query.Seq, err = q.resolveEventSeq(reader, sub.Workspace,
		string(webhook.StatusSucceeded), string(webhook.StatusFailed))
	if err != nil {
		return nil, nil, err
	}
	if query.BeforeID, err = q.DecodeDescendingCursor("log"); err != nil {
		return nil, nil, err
	}
	if !q.Until.IsZero() {
		query.BeforeID = min(query.BeforeID, q.Until.Truncate(time.Millisecond).Add(time.Millisecond).UnixMicro())
	}

	var events map[int64]*store.EventSummary
	sizeBySeq := map[int64]int{}
	fetchBatch := func(last *webhook.Attempt, count int) ([]*webhook.Attempt, error) {
		query.Limit = count
		if last != nil {
			query.BeforeID = last.ID
		}
		batch, err := reader.ListAttempts(sub.Key, query)
		if err == nil {
			events, err = reader.GetEventSummaries(sub.Workspace, service.MapSlice(batch, getAttemptSeq))
		}
		return batch, err
	}
	matches := func(a *webhook.Attempt) bool {
		event := events[a.Seq]
		if event == nil || !q.matches(event.Type, a.Status()) {
			return false
		}
		sizeBySeq[a.Seq] = event.Size
		return true
	}
	attempts, last, err = service.ScanRows(q.PageSize(), q.getEffectiveOffset(), fetchBatch, matches)
	attempts, last = service.TruncateBySize(attempts, last, func(a *webhook.Attempt) int { return sizeBySeq[a.Seq] })
	return attempts, last, err
}

// GetAttempt returns one row of a subscription's attempt log.
func (s *Service) GetAttempt(
	ctx context.Context, caller *auth.Caller, subscriptionID string, id int64,
) (*Attempt, error) {
	sub, err := caller.GetSubscription(webhook.ScopeRead, subscriptionID)
	if err != nil {
		return nil, err
	}
	stored, err := s.Store.Read(ctx).GetAttempt(sub.Key, id)
	if err != nil {
		return nil, service.MapNotFound(err, "Delivery")
	}
	attempts, err := s.buildAttempts(ctx, caller, sub.ID, []*webhook.Attempt{stored})
	if len(attempts) == 0 {
		return nil, cmp.Or[error](err, apperror.NotFound("Delivery"))
	}
	return attempts[0], nil
}

// buildAttempts rebuilds each attempt's request body, and redacts what the caller could not have been sent.
// It omits an attempt whose event has just expired.
func (s *Service) buildAttempts(
	ctx context.Context, caller *auth.Caller, subscriptionID string, stored []*webhook.Attempt,
) (attempts []*Attempt, err error) {
	catalog, err := s.Cache.GetLatestCatalog(ctx)
	if err != nil {
		return nil, err
	}
	events, err := caller.Workspace.ReadEvents(s.Store.Read(ctx), service.MapSlice(stored, getAttemptSeq)...)
	if err != nil {
		return nil, err
	}
	now := s.Clock.Now()
	for _, row := range stored {
		event := events[row.Seq]
		if event == nil {
			continue
		}
		wireFormat, err := s.Formats.Lookup(row.Format)
		if err != nil {
			return nil, fmt.Errorf("rebuild the body of attempt %d: %w", row.ID, err)
		}
		reason := webhook.RedactionReason(row, event, catalog.GetEventType(event.Type), caller.Permissions, now)
		attempt := &Attempt{
			Attempt: *row, SubscriptionID: subscriptionID, EventID: event.ID, EventType: event.Type, RedactionReason: reason,
			RequestBody: wireFormat.BuildBody(format.Envelope{
				Workspace: &caller.Workspace.Workspace, Event: event, OmissionReason: cmp.Or(row.OmissionReason, reason),
			}),
		}
		if reason != "" {
			attempt.ResponseExcerpt, attempt.RedirectLocation = "", ""
		}
		attempts = append(attempts, attempt)
	}
	return attempts, nil
}
