//go:build linux

package faults_test

import (
	"net/http"
	"sync"
	"time"
)

// Retention deletes events during the run, so monitors read the feed and the deliveries while faults occur.

const feedInterval = 500 * time.Millisecond

// startMonitors returns a function that stops them.
func (f *fixture) startMonitors(workspaces ...*workspace) (stop func()) {
	var stops []func()
	for _, w := range workspaces {
		stops = append(stops, startPolling(feedInterval, w.feed.readToEnd))
		for _, s := range w.subscriptions {
			stops = append(stops, startPolling(*retention/5, func() { f.pollDeliveries(s) }))
			if s.ordered && s.neverFails {
				stops = append(stops, startPolling(*retention/5, f.newBlockedKeyCheck(s)))
			}
		}
	}
	return func() {
		for _, stop := range stops {
			stop()
		}
	}
}

// startPolling calls poll after each interval, until stop is called.
func startPolling(interval time.Duration, poll func()) (stop func()) {
	var running sync.WaitGroup
	stopped := make(chan struct{})
	running.Go(func() {
		for {
			select {
			case <-stopped:
				return
			case <-time.After(interval):
				poll()
			}
		}
	})
	return func() {
		close(stopped)
		running.Wait()
	}
}

// delivery is a row of a subscription's list of deliveries.
type delivery struct {
	EventID       string    `json:"event_id"`
	Status        string    `json:"status"`
	SkipReason    string    `json:"skip_reason"`
	NextAttemptAt time.Time `json:"next_attempt_at"`
	CreatedAt     time.Time `json:"created_at"`
}

func (d delivery) isUndelivered() bool { return d.Status == "failed" || d.Status == "skipped" }

// followsExpiredHead reports whether the delivery is due later than any retry of the test's policies. After the head
// of an ordering key expires, the next delivery waits for the longest attempt that could be in flight.
func (d delivery) followsExpiredHead() bool { return time.Until(d.NextAttemptAt) > 5*time.Second }

type page[T any] struct {
	Data []T
	Meta struct {
		Pagination struct {
			NextCursor string `json:"next_cursor"`
		}
	}
}

// listDeliveries returns all that the query selects, newest first.
func (f *fixture) listDeliveries(s *subscription, query string) (rows []delivery) {
	for cursor, more := "", true; more; more = cursor != "" {
		var list page[delivery]
		f.callAPI(s.workspace.auditorHeader, http.MethodGet, s.path+"/events?limit=200&"+query+"&cursor="+cursor, nil, &list)
		rows = append(rows, list.Data...)
		cursor = list.Meta.Pagination.NextCursor
	}
	return rows
}

// pollDeliveries compares the outstanding deliveries with the server's list, and returns the rows of those that are
// still outstanding. It lists all statuses at once, so a delivery whose status changes meanwhile is not missed.
func (f *fixture) pollDeliveries(s *subscription) map[*event]delivery {
	s.pollMu.Lock()
	defer s.pollMu.Unlock()
	events, oldestCreatedAt := f.checker.listOutstanding(s)
	if len(events) == 0 {
		return nil
	}
	listing, listed := interval{from: time.Now()}, map[*event]delivery{}
	for _, row := range f.listDeliveries(s, "since="+formatTime(oldestCreatedAt)) {
		listed[f.checker.findByID(row.EventID)] = row
	}
	listing.to = time.Now()
	outstanding := map[*event]delivery{}
	for _, e := range events {
		if f.checker.recordListing(e, s, listed[e], listing) {
			outstanding[e] = listed[e]
		}
	}
	return outstanding
}

func formatTime(t time.Time) string { return t.UTC().Format(time.RFC3339Nano) }
