//go:build linux

package faults_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/recado-dev/recado/internal/clock"
	"github.com/recado-dev/recado/internal/testkit"
)

const (
	workspaceCount = 8
	publisherCount = 16
	sensitiveType  = "patient.seen"

	manyRetriesPolicy = "many-retries"
	fewRetriesPolicy  = "few-retries"

	// orderingKeyCount is small, so that the events of a key often wait for each other.
	orderingKeyCount = 20
)

var (
	eventTypes     = []string{"contact.created", "lead.created", "invoice.paid", sensitiveType}
	allPermissions = M{"active": true, "scopes": []string{"*"}, "restricted_visibility": false}
)

// workspace is a customer. One member owns all of its subscriptions.
type workspace struct {
	id          string
	ownerHeader http.Header
	// auditorHeader is for reads during the faults, which may revoke the permissions of the owner.
	auditorHeader http.Header
	revocations   revocationLog
	faultMu       sync.Mutex // held by the fault that is changing it
	// In the workload's workspaces, no fault pauses or disables the first two: one matches every event, one is ordered.
	subscriptions []*subscription
	feed          *feedFollower
	firstCursor   string // of the feed, before any event

	// checker.mu guards these.
	events     []*event
	feedLength int
	feedHasGap bool
}

func (w *workspace) ownerPath() string { return "/admin/v1/workspaces/" + w.id + "/members/owner" }

func (f *fixture) createCustomers() {
	for _, name := range eventTypes {
		f.callAPI(adminHeader, http.MethodPut, "/admin/v1/event-types/"+name, M{"sensitive": name == sensitiveType}, nil)
	}
	for name, policy := range map[string]M{
		manyRetriesPolicy: {"delays": slices.Repeat([]string{"2s"}, 30)},
		fewRetriesPolicy:  {"delays": []string{"200ms", "500ms"}},
	} {
		policy["timeout"], policy["pause_after_failed_deliveries"] = "2s", 0
		f.callAPI(adminHeader, http.MethodPut, "/admin/v1/policies/"+name, policy, nil)
	}
	f.warnings = f.newWarningLog()
	for i := range workspaceCount {
		w := f.createWorkspace(fmt.Sprintf("workspace-%d", i))
		f.subscribe(w, "*", M{"policy": manyRetriesPolicy})
		f.subscribe(w, eventTypes[2], M{"policy": manyRetriesPolicy, "ordered": true})
		f.subscribe(w, eventTypes[0], M{"policy": fewRetriesPolicy, "format": "object"})
		f.subscribe(w, eventTypes[1], M{"policy": fewRetriesPolicy, "ordered": true})
		f.workspaces = append(f.workspaces, w)
	}
}

func (f *fixture) createWorkspace(id string) *workspace {
	f.callAPI(adminHeader, http.MethodPut, "/admin/v1/workspaces/"+id, M{}, nil)
	w := &workspace{id: id}
	w.ownerHeader, w.auditorHeader = f.createMember(id, "owner"), f.createMember(id, "auditor")
	w.feed = f.newWorkspaceFollower(w)
	w.firstCursor = w.feed.cursor
	return w
}

// createMember returns the headers that act as a new member with every permission.
func (f *fixture) createMember(workspaceID, memberID string) http.Header {
	f.callAPI(adminHeader, http.MethodPut, "/admin/v1/workspaces/"+workspaceID+"/members/"+memberID, allPermissions, nil)
	header := adminHeader.Clone()
	header.Set("Recado-Workspace", workspaceID)
	header.Set("Recado-Actor", "member:"+memberID)
	return header
}

func (f *fixture) subscribe(w *workspace, eventType string, fields M) {
	s := &subscription{
		checker: f.checker, workspace: w, eventType: eventType,
		neverFails: fields["policy"] == manyRetriesPolicy, ordered: fields["ordered"] == true,
		states: map[*event]*deliveryState{}, outstanding: map[*event]bool{},
	}
	s.receiver = httptest.NewServer(s)
	f.t.Cleanup(s.receiver.Close)
	fields["url"], fields["events"], fields["include_data"] = s.receiver.URL, []string{eventType}, true
	var created struct{ Data struct{ ID, Secret string } }
	status := f.callAPI(w.ownerHeader, http.MethodPost, "/api/v1/webhooks", fields, &created)
	testkit.AssertEqual(f.t, "status of POST /api/v1/webhooks", status, http.StatusCreated)
	s.path = "/api/v1/webhooks/" + created.Data.ID
	s.secrets.add(created.Data.Secret, time.Now())
	w.subscriptions = append(w.subscriptions, s)
}

func (f *fixture) setEnabled(s *subscription, enabled bool) {
	if !enabled {
		s.wasStopped.Store(true)
	}
	f.callAPI(s.workspace.ownerHeader, http.MethodPatch, s.path, M{"enabled": enabled}, nil)
}

func (f *fixture) isPaused(s *subscription) bool {
	var response struct {
		Data struct {
			PausedAt string `json:"paused_at"`
		}
	}
	f.callAPI(s.workspace.auditorHeader, http.MethodGet, s.path, nil, &response)
	return response.Data.PausedAt != ""
}

// publication is one request, or one transaction on the outbox.
type publication struct {
	eventCount int
	byOutbox   bool
	seed       uint64
}

func planPublications(rng *rand.Rand, remaining int) (planned []publication) {
	for maxSize := max(remaining/8, 1); remaining > 0; {
		p := publication{eventCount: 1, byOutbox: rng.IntN(3) == 0, seed: rng.Uint64()}
		if rng.IntN(3) == 0 {
			p.eventCount = min(1+rng.IntN(maxSize), remaining, 1000)
		}
		planned = append(planned, p)
		remaining -= p.eventCount
	}
	return planned
}

func (f *fixture) publish(p publication) {
	rng := rand.New(rand.NewPCG(p.seed, 0))
	f.publishBatch(p.eventCount, p.byOutbox, func(int) *event {
		return &event{workspace: pickRandom(rng, f.workspaces), eventType: pickRandom(rng, eventTypes)}
	})
}

// publishBatch returns once count events from makeEvent have been acknowledged.
func (f *fixture) publishBatch(count int, byOutbox bool, makeEvent func(index int) *event) {
	createEvents := func() []*event {
		events := make([]*event, count)
		for i := range events {
			e := makeEvent(i)
			e.byOutbox = byOutbox
			events[i] = f.checker.newEvent(e)
		}
		return events
	}
	if !byOutbox {
		f.postEvents(createEvents())
		return
	}
	// A commit that returned an error may have succeeded, so its events may arrive, but are not required to.
	for !f.insertEvents(createEvents()) && clock.Sleep(f.t.Context(), 200*time.Millisecond) {
		f.checker.increment("outbox commits in doubt")
	}
}

// postEvents repeats a request until it is acknowledged. The idempotency keys must prevent duplicate events.
func (f *fixture) postEvents(events []*event) {
	bodies := make([][]byte, len(events))
	for i, e := range events {
		bodies[i] = e.formatBody(fmt.Sprintf(`"idempotency_key":"key-%d",`, e.number))
	}
	type receipt struct{ ID string }
	var response struct{ Data []receipt }
	var status int
	if len(events) == 1 {
		var single struct{ Data receipt }
		status = f.callAPI(adminHeader, http.MethodPost, "/admin/v1/events", bodies[0], &single)
		response.Data = []receipt{single.Data}
	} else {
		batch := fmt.Appendf(nil, `{"events":[%s]}`, bytes.Join(bodies, []byte(",")))
		status = f.callAPI(adminHeader, http.MethodPost, "/admin/v1/events/batch", batch, &response)
	}
	for i := 0; status == http.StatusAccepted && i < len(events); i++ {
		f.checker.recordAcknowledgement(events[i], response.Data[i].ID, "API")
	}
}

func (f *fixture) insertEvents(events []*event) (committed bool) {
	rows, args := make([]string, len(events)), make([]any, len(events))
	for i, e := range events {
		rows[i], args[i] = fmt.Sprintf("($%d)", i+1), string(e.formatBody(""))
	}
	f.outboxMu.RLock()
	defer f.outboxMu.RUnlock()
	statement := "INSERT INTO recado_outbox (event) VALUES " + strings.Join(rows, ",")
	if _, err := f.outbox.ExecContext(f.t.Context(), statement, args...); err != nil {
		return false
	}
	for _, e := range events {
		f.checker.recordAcknowledgement(e, "", "outbox")
	}
	return true
}
