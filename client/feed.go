package client

import (
	"context"
	"encoding/json"
	"iter"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/recado-dev/recado/rest"
)

// longPollTimeout is below the idle timeout of common proxies.
const longPollTimeout = 25 * time.Second

// FeedQuery selects a workspace's events. Its zero value selects all retained events, without data.
type FeedQuery struct {
	Cursor      string    // the position to resume from
	Since       time.Time // without a cursor, the earliest acceptance time
	Events      []string  // types, or prefixes such as lead.*
	IncludeData bool
}

// FeedEvent is an event of the feed.
type FeedEvent struct {
	rest.NoticeEnvelope
	// Raw is the envelope as the server wrote it.
	Raw json.RawMessage `json:"-"`
	// Cursor is the position to resume from after handling this event. It misses none, but may repeat part of a page.
	Cursor string `json:"-"`
}

// Feed returns the next events, oldest first, and the cursor that follows them. If there are none it waits for one,
// for up to wait, which is at most 30 seconds.
func (c *Customer) Feed(
	ctx context.Context, q FeedQuery, wait time.Duration,
) (events []FeedEvent, nextCursor string, err error) {
	return c.readFeed(ctx, q.buildRequest(wait), q.Cursor)
}

// FeedEnd returns the cursor after the newest event, to follow only what happens from now on.
// Unlike Since, it does not depend on this machine's clock agreeing with the server's.
func (c *Customer) FeedEnd(ctx context.Context) (string, error) {
	_, nextCursor, err := c.Feed(ctx, FeedQuery{Since: time.Now().AddDate(100, 0, 0)}, 0)
	return nextCursor, err
}

// Follow yields the feed's events in order, including future ones. It retries through outages and misses none.
// It ends by yielding an error: the context's, or a permanent one, such as [ErrCursorExpired].
func (c *Customer) Follow(ctx context.Context, query FeedQuery) iter.Seq2[FeedEvent, error] {
	return func(yield func(FeedEvent, error) bool) {
		for q := query; ; {
			r := q.buildRequest(longPollTimeout)
			r.retryForever = true
			events, nextCursor, err := c.readFeed(ctx, r, q.Cursor)
			if err != nil {
				yield(FeedEvent{}, err)
				return
			}
			for _, event := range events {
				if !yield(event, nil) {
					return
				}
			}
			q.Cursor = nextCursor
		}
	}
}

func (q FeedQuery) buildRequest(wait time.Duration) request {
	if q.Cursor != "" {
		q.Since = time.Time{}
	}
	query := buildQuery(map[string]string{
		"cursor": q.Cursor, "since": formatTimeParameter(q.Since), "events": strings.Join(q.Events, ","),
		"include_data": strconv.FormatBool(q.IncludeData), "wait": wait.String(), "limit": strconv.Itoa(maxPageSize),
	})
	return request{method: http.MethodGet, path: []string{"events"}, query: query}
}

func (c *Customer) readFeed(ctx context.Context, r request, cursor string) ([]FeedEvent, string, error) {
	var page rest.Page[json.RawMessage]
	if err := c.conn.sendWithRetries(ctx, r, &page); err != nil {
		return nil, "", err
	}
	events := make([]FeedEvent, len(page.Data))
	nextCursor := page.Meta.Pagination.NextCursor
	for i, raw := range page.Data {
		events[i] = FeedEvent{Raw: raw, Cursor: cursor}
		if i == len(events)-1 {
			events[i].Cursor = nextCursor
		}
		if err := json.Unmarshal(raw, &events[i].NoticeEnvelope); err != nil {
			return nil, "", err
		}
	}
	return events, nextCursor, nil
}
