//go:build linux

package faults_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// event is an event that the platform has tried to publish. Its number is its resource's id, unless resourceID is set.
type event struct {
	number      int
	workspace   *workspace
	eventType   string
	createdAt   time.Time
	byOutbox    bool
	orderingKey string
	resourceID  string   // shared with other events, so its number is in the resource's URL
	erasure     *erasure // that is requested after it is published, or nil

	// checker.mu guards these.
	id           string // as first acknowledged or received
	acknowledged bool
	feedIndex    int  // from 1; 0 until it appears in the feed
	missedByFeed bool // a 410 of the feed may have skipped it
	storedTwice  bool // it was published again after retention had deleted it
}

// isPastRetention reports whether a whole retention period can have elapsed between the event's acceptance and t.
func (e *event) isPastRetention(t time.Time) bool { return !t.Before(addRetention(e.createdAt)) }

// formatData returns data that re-encoding would change. Every 1,000th event spans several database pages.
func (e *event) formatData() string {
	padding := e.number % 200
	if e.number%1000 == 0 {
		padding = 20_000
	}
	return fmt.Sprintf(`{"of":%q,"n":%d,"big":9007199254740993,"price":1.10,"text":"<ñ>\u0000%s"}`,
		e.workspace.id, e.number, strings.Repeat("x", padding))
}

func (e *event) formatBody(extraFields string) []byte {
	resource := fmt.Sprintf(`{"id":"%d"}`, e.number)
	if e.resourceID != "" {
		resource = fmt.Sprintf(`{"id":%q,"url":"%s%d"}`, e.resourceID, resourceURLPrefix, e.number)
	}
	return fmt.Appendf(nil, `{%s"workspace_id":%q,"type":%q,"resource":%s,"ordering_key":%q,"data":%s}`,
		extraFields, e.workspace.id, e.eventType, resource, e.orderingKey, e.formatData())
}

// checker records what the platform and the receivers observed, independently of the server, and collects violations.
type checker struct {
	startedAt time.Time

	mu         sync.Mutex
	events     []*event
	byID       map[string]*event
	counters   map[string]int
	violations map[string][]string // by invariant
}

func newChecker() *checker {
	return &checker{
		startedAt:  time.Now(),
		byID:       map[string]*event{},
		counters:   map[string]int{},
		violations: map[string][]string{},
	}
}

// newEvent sets the number and creation time of e, and its ordering key if it has none.
func (c *checker) newEvent(e *event) *event {
	c.mu.Lock()
	defer c.mu.Unlock()
	e.number = len(c.events)
	e.createdAt = time.Now()
	e.orderingKey = cmp.Or(e.orderingKey, strconv.Itoa(e.number%orderingKeyCount))
	c.events = append(c.events, e)
	e.workspace.events = append(e.workspace.events, e)
	return e
}

// findByNumber returns nil for a number that was never published.
func (c *checker) findByNumber(number int) *event {
	c.mu.Lock()
	defer c.mu.Unlock()
	if number < 0 || number >= len(c.events) {
		return nil
	}
	return c.events[number]
}

// recordAcknowledgement takes an empty id for an outbox event, since an insert returns no event id.
func (c *checker) recordAcknowledgement(e *event, id, source string) {
	if id != "" {
		c.recordEventID(e, id)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	e.acknowledged = true
	c.counters["events"]++
	c.counters["events by "+source]++
	for _, s := range e.workspace.subscriptions {
		if (s.eventType == "*" || s.eventType == e.eventType) && s.getState(e).acceptedAt.IsZero() {
			s.outstanding[e] = true
		}
	}
}

func (c *checker) recordEventID(e *event, id string) {
	id = normalizeID(id)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.byID[id] = e
	switch {
	case e.id == "":
		e.id = id
	case e.id == id:
	case !e.byOutbox && e.isPastRetention(time.Now()): // an idempotency key is deleted with its event
		e.storedTwice = true
	default:
		c.addViolationLocked("one publication creates one event", "event %d is both %s and %s", e.number, e.id, id)
	}
}

// findByID returns nil for an id that has not appeared in an acknowledgement, request or feed page yet.
func (c *checker) findByID(id string) *event {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.byID[normalizeID(id)]
}

// normalizeID maps both forms of an event id, the UUID and evt_<hex>, to the same string.
func normalizeID(id string) string {
	return strings.ReplaceAll(strings.TrimPrefix(id, "evt_"), "-", "")
}

func (c *checker) increment(name string) { c.addToCounter(name, 1) }

func (c *checker) addToCounter(name string, count int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.counters[name] += count
}

func (c *checker) getCounter(name string) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.counters[name]
}

func (c *checker) addViolation(invariant, format string, args ...any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.addViolationLocked(invariant, format, args...)
}

// addViolationLocked is addViolation for a caller that holds c.mu.
func (c *checker) addViolationLocked(invariant, format string, args ...any) {
	message := time.Now().Format("15:04:05.000 ") + fmt.Sprintf(format, args...)
	c.violations[invariant] = append(c.violations[invariant], message)
}

func (c *checker) formatProgress() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return fmt.Sprintf("%d events, %d deliveries, %d invariants violated, after %v",
		c.counters["events"], c.counters["deliveries"], len(c.violations), time.Since(c.startedAt).Round(time.Second))
}

func (c *checker) reportResults(t *testing.T) {
	t.Logf("seed %d: %s", *seed, c.formatProgress())
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(c.counters)) {
		t.Logf("%9d %s", c.counters[name], name)
	}
	for invariant, messages := range c.violations {
		t.Errorf("violated %d times: %s\n%s", len(messages), invariant,
			strings.Join(messages[:min(len(messages), 5)], "\n"))
	}
}
