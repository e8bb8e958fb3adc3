//go:build linux

package faults_test

import (
	"net/http"
	"sync"
	"time"
)

const feedPath = "/api/v1/events?limit=200&include_data=true"

// feedFollower reads a workspace's feed as the manual specifies for customers.
type feedFollower struct {
	fixture *fixture
	header  http.Header
	query   string
	onEvent func(v *envelope, readAt time.Time) // readAt is before the request
	onGap   func()                              // before the first event that follows a 410

	mu     sync.Mutex
	cursor string
}

// readToEnd returns when it has handled every event that was stored before the call, or has reported a gap.
func (f *feedFollower) readToEnd() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for hasGap := false; ; {
		var feed page[envelope]
		readAt := time.Now()
		path := feedPath + f.query + "&cursor=" + f.cursor
		status := f.fixture.callAPI(f.header, http.MethodGet, path, nil, &feed, http.StatusGone)
		if status == http.StatusGone {
			f.fixture.checker.increment("feed cursors expired")
			f.cursor, hasGap = "", true
			continue
		}
		if hasGap {
			f.onGap() // only now, since retention may have moved the start again since the 410
			hasGap = false
		}
		for i := range feed.Data {
			f.onEvent(&feed.Data[i], readAt)
		}
		if status == http.StatusOK {
			f.cursor = feed.Meta.Pagination.NextCursor
		}
		if len(feed.Data) < 200 { // no page of this test reaches the limit in bytes, so a short one is the last
			return
		}
	}
}

// newWorkspaceFollower returns a follower that has read its first cursor.
func (f *fixture) newWorkspaceFollower(w *workspace) *feedFollower {
	follower := &feedFollower{
		fixture: f, header: w.auditorHeader,
		onEvent: func(v *envelope, readAt time.Time) { f.checker.recordFeedEvent(w, v, readAt) },
		onGap:   func() { f.checker.recordFeedGap(w) },
	}
	follower.readToEnd()
	return follower
}

func (c *checker) recordFeedEvent(w *workspace, v *envelope, readAt time.Time) {
	number, data := v.parseEvent()
	e := c.findByNumber(number)
	if e == nil || e.workspace != w {
		c.addViolation("a workspace gets only its own events", "the feed of %s has event %d", w.id, number)
		return
	}
	c.recordEventID(e, v.ID)
	c.checkErasure(e, "feed events", readAt, data != nil, v.DataOmitted)
	c.mu.Lock()
	defer c.mu.Unlock()
	w.feedLength++
	switch {
	case e.feedIndex == 0:
		e.feedIndex = w.feedLength
	case e.isPastRetention(time.Now()): // a repeated request or outbox row is recognized only while its event is kept
		e.storedTwice = true
		c.counters["events stored again after retention had deleted them"]++
	default:
		c.addViolationLocked("an acknowledged event is stored, once", "event %d is in the feed twice", e.number)
	}
}

// recordFeedGap marks the events that retention may have deleted before they were read.
func (c *checker) recordFeedGap(w *workspace) {
	c.mu.Lock()
	defer c.mu.Unlock()
	w.feedHasGap = true
	now := time.Now()
	for _, e := range w.events {
		e.missedByFeed = e.missedByFeed || e.feedIndex == 0 && e.isPastRetention(now)
	}
}

// checkFeedIsComplete detects an event that was acknowledged and sent from memory but never stored, which no receiver
// can detect.
func (c *checker) checkFeedIsComplete(w *workspace) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, e := range w.events {
		switch {
		case !e.acknowledged || e.feedIndex > 0:
		case e.missedByFeed:
			c.counters["events that left the feed before they were read"]++
		default:
			c.addViolationLocked("an acknowledged event is stored, once", "event %d is not in the feed", e.number)
		}
	}
}
