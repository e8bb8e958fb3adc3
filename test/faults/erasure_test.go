//go:build linux

package faults_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"time"
)

const (
	resourceURLPrefix = "https://platform.example/events/"
	maxExcerptLength  = 500
)

// erasure is one call of the erase route. checker.mu guards it.
type erasure struct {
	effectiveAt time.Time // no node may disclose the data after this time; zero until the call has returned
}

// eraseResources erases one resource after another, right after events of it were published by API and by outbox,
// and then publishes more of it. The subscription's rate limit leaves attempts to be made after each erasure.
func eraseResources(f *fixture, w *workspace, rng *rand.Rand) {
	const resourceCount, eventsPerJobBatch = 6, 100
	s, faultIndex := w.subscriptions[0], rng.IntN(resourceCount)
	var faults sync.WaitGroup
	defer faults.Wait()
	for i := range resourceCount {
		resourceID, current := fmt.Sprintf("resource-%d", i), &erasure{}
		setEarlier := func(e *event, _ int) { e.resourceID, e.erasure = resourceID, current }
		setLater := func(e *event, _ int) { e.resourceID = resourceID }
		f.publishTo(s, 20+i%2*eventsPerJobBatch, false, setEarlier)
		if i == 0 {
			f.waitUntil("a delivery succeeds", func() bool { return len(f.listDeliveries(s, "status=pending")) < 20 })
		}
		if i == faultIndex {
			faults.Go(func() { f.injectInfrastructureFault(rng) })
		}
		f.publishTo(s, 20, true, setEarlier)
		resource := M{"type": "contact", "id": resourceID}
		f.callAPI(adminHeader, http.MethodPost, "/admin/v1/workspaces/"+w.id+"/erase", M{"resource": resource}, nil)
		f.checker.mu.Lock()
		current.effectiveAt = time.Now().Add(f.propagationDelay)
		f.checker.mu.Unlock()
		f.publishTo(s, 5, true, setLater)
		f.publishTo(s, 5, false, setLater)
	}
	time.Sleep(f.propagationDelay)
	f.checkErasureInAPI(s)
	f.waitForOutbox(w)
	f.checkErasureInAPI(s)
}

// checkErasureInAPI checks every retained event of the feed and every row of the attempt log.
func (f *fixture) checkErasureInAPI(s *subscription) {
	checkEnvelope := func(source string, v *envelope, excerpt string, readAt time.Time) {
		number, data := v.parseEvent()
		if e := f.checker.findByNumber(number); e != nil {
			hasData := data != nil || strings.Contains(excerpt, `"big":`)
			f.checker.checkErasure(e, source, readAt, hasData, v.DataOmitted)
		}
	}
	reader := &feedFollower{
		fixture: f, header: s.workspace.auditorHeader, onGap: func() {},
		onEvent: func(v *envelope, readAt time.Time) { checkEnvelope("feed events", v, "", readAt) },
	}
	reader.readToEnd()
	for cursor, more := "", true; more; more = cursor != "" {
		var attempts page[struct {
			Payload envelope `json:"request_payload"`
			Excerpt string   `json:"response_excerpt"`
		}]
		readAt := time.Now()
		f.callAPI(s.workspace.auditorHeader, http.MethodGet, s.path+"/deliveries?limit=200&cursor="+cursor, nil, &attempts)
		for _, attempt := range attempts.Data {
			checkEnvelope("logged attempts", &attempt.Payload, attempt.Excerpt, readAt)
		}
		cursor = attempts.Meta.Pagination.NextCursor
	}
}

// checkErasure checks one copy of an event, from an attempt or a read that started at startedAt or later.
func (c *checker) checkErasure(e *event, source string, startedAt time.Time, hasData bool, omissionReason string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case e.erasure == nil && (omissionReason == "erased" || e.resourceID != "" && !hasData):
		c.addViolationLocked("an erasure keeps the data of later events and other resources",
			"%s: event %d (byOutbox %v) has data_omitted %q", source, e.number, e.byOutbox, omissionReason)
	case e.erasure == nil:
	case !e.acknowledged: // an outbox commit that is in doubt may have followed the erasure
	case e.erasure.effectiveAt.IsZero() || startedAt.Before(e.erasure.effectiveAt):
	case hasData:
		c.addViolationLocked("no data is disclosed after its erasure",
			"%s: event %d (byOutbox %v)", source, e.number, e.byOutbox)
	default:
		c.counters[source+" checked after their erasure"]++
	}
}
