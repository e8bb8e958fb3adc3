package behaviour_test

import (
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/recado-dev/recado/internal/testkit"
)

// publishConcurrently starts publisher goroutines, distributed round-robin over nodes. wait returns the accepted
// IDs.
func publishConcurrently(
	t *testing.T, publishers, eventsPerPublisher int, nodes []*testkit.App, event func(i int) M,
) (wait func() []string) {
	ids := make([]string, publishers*eventsPerPublisher)
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	for p := range publishers {
		running.Go(func() {
			for i := p * eventsPerPublisher; i < (p+1)*eventsPerPublisher; i++ {
				response, err := nodes[p%len(nodes)].TryDo(http.MethodPost, "/admin/v1/events", event(i))
				if err != nil || response.Status != http.StatusAccepted {
					t.Errorf("publish: %v, %+v", err, response)
					return
				}
				ids[i] = response.GetString("data.id")
			}
		})
	}
	return func() []string { running.Wait(); return ids }
}

// readFeed returns the event IDs of one page, and its next_cursor.
func readFeed(reader testkit.Workspace, query string) (ids []string, cursor string) {
	reader.T.Helper()
	page := reader.Get("/api/v1/events?" + query).AssertStatus(http.StatusOK)
	return collectStrings(page.GetList("data"), "id"), page.GetString("meta.pagination.next_cursor")
}

func assertFeed(reader testkit.Workspace, query string, expected ...string) (cursor string) {
	reader.T.Helper()
	ids, cursor := readFeed(reader, query)
	testkit.AssertEqual(reader.T, "feed of "+query, ids, expected)
	return cursor
}

func TestFeedMissesNoEventUnderConcurrentPublishing(t *testing.T) {
	runOnTwoNodes(t, func(t *testing.T, app, other *testkit.App) {
		const publishers, eventsPerPublisher = 8, 40
		acme := app.CreateWorkspace("acme")
		nodes := []*testkit.App{app, other}
		wait := publishConcurrently(t, publishers, eventsPerPublisher, nodes, func(int) M { return acme.BuildEvent() })
		var feedIDs []string
		for pageIndex, cursor := 0, ""; len(feedIDs) < publishers*eventsPerPublisher; pageIndex++ {
			var ids []string
			ids, cursor = readFeed(acme.OnNode(nodes[pageIndex%2].Platform), "limit=17&wait=30s&cursor="+cursor)
			if len(ids) == 0 {
				t.Fatalf("the feed ends after %d events", len(feedIDs))
			}
			feedIDs = append(feedIDs, ids...)
		}
		published := wait()
		for publisherIDs := range slices.Chunk(published, eventsPerPublisher) {
			seen := slices.DeleteFunc(slices.Clone(feedIDs), func(id string) bool { return !slices.Contains(publisherIDs, id) })
			testkit.AssertEqual(t, "one publisher's events", seen, publisherIDs)
		}
	})
}

func TestFeedFiltersByCursorTimeAndEventType(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme, globex := app.CreateWorkspace("acme"), app.CreateWorkspace("globex")
		app.PutEventType("lead.created")
		app.PutEventType("deal.won")
		start := assertFeed(acme, "")
		first := acme.Publish()
		globex.Publish()
		sub := acme.Subscribe(testkit.NewReceiver(t).URL)
		sub.Post(sub.Path+"/test", nil).AssertStatus(http.StatusAccepted)
		app.Clock.Advance(time.Hour)
		lead, deal := acme.Publish(M{"type": "lead.created", "created_at": distantPast}), acme.Publish(M{"type": "deal.won"})

		end := assertFeed(acme, "cursor="+start, first, lead, deal)
		testkit.AssertEqual(t, "cursor at the end", assertFeed(acme, "wait=10ms&cursor="+end), end)
		assertFeed(acme, "cursor="+assertFeed(acme, "limit=1", first), lead, deal)
		assertFeed(acme, "since="+app.Clock.Now().Add(-time.Minute).Format(time.RFC3339), lead, deal)
		testkit.AssertEqual(t, "cursor for a future since", assertFeed(acme, "since=2999-01-01T00:00:00Z"), end)
		testkit.AssertEqual(t, "cursor after non-matching event types",
			assertFeed(acme, "events=lead.*,+contact.created", first, lead), end)

		for query, field := range map[string]string{
			"cursor=nonsense":                         "cursor",
			"events=lead.gone":                        "events",
			"events=" + strings.Repeat("lead.*,", 21): "events",
			"wait=31s":                                "wait",
		} {
			acme.Get("/api/v1/events?"+query).AssertError(http.StatusBadRequest, "VALIDATION_ERROR").
				AssertEqual("error.details.query.0.path", field)
		}
		globex.Get("/api/v1/events?cursor="+start).AssertError(http.StatusBadRequest, "VALIDATION_ERROR")
	})
}

func TestFeedPageIsLimitedInBytesAndLosesNoEvent(t *testing.T) {
	testkit.RunWithApp(t, func(_ *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme")
		ids := acme.PublishMany(6, func(int) M { return M{"data": M{"text": strings.Repeat("a", 900_000)}} })
		assertFeed(acme, "include_data=true&cursor="+assertFeed(acme, "include_data=true", ids[:5]...), ids[5])
	})
}

func TestFeedEnforcesReaderPermissionsAndPlan(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme")
		receiver := testkit.NewReceiver(t)
		app.PutEventType("deal.won", M{"plans": []string{"pro"}})
		app.PutEventType("patient.seen", M{"sensitive": true})
		acme.Subscribe(receiver.URL, M{"events": []string{"contact.created"}})
		contact, deal, patient := acme.Publish(), acme.Publish(M{"type": "deal.won"}), acme.Publish(M{"type": "patient.seen"})

		const withData = "/api/v1/events?include_data=true"
		acme.Get(withData).AssertEqual("data.1.data_omitted", "sensitive")
		testkit.AssertEqual(t, "feed has the body of the delivery",
			strings.Contains(acme.Get(withData).Text, receiver.WaitForRequest(1).Text), true)
		assertDataOmission(t, acme.Get("/api/v1/events").GetList("data")[0], "not_requested")
		for reason, key := range map[string]M{
			"":                           {"scopes": []string{"events:read", "contact:read"}},
			"missing_scope:contact:read": {"scopes": []string{"events:read"}},
			"restricted_visibility":      {"scopes": []string{"*"}, "restricted_visibility": true},
		} {
			assertDataOmission(t, acme.WithKey(key).Get(withData).GetList("data")[0], reason)
		}
		acme.WithKey(M{"scopes": []string{"webhooks:write"}}).Get(withData).AssertError(http.StatusForbidden, "FORBIDDEN").
			AssertContains("error.message", "events:read")

		assertFeed(acme, "", contact, patient)
		assertFeed(acme, "events=deal.won")
		app.Put(acme.AdminPath, M{"plan": "pro"}).AssertStatus(http.StatusOK)
		assertFeed(acme, "", contact, deal, patient)
	})
}

func TestLongPollEndsOnEventRevocationOrShutdown(t *testing.T) {
	runOnTwoNodes(t, func(t *testing.T, app, other *testkit.App) {
		acme := app.CreateWorkspace("acme")
		app.PutEventType("lead.created")
		startLongPoll := func(reader testkit.Workspace, query string) <-chan *testkit.Response {
			responses := make(chan *testkit.Response, 1)
			go func() {
				path := "/api/v1/events?include_data=true&wait=30s&" + query
				response, _ := reader.OnNode(other.Platform).TryDo(http.MethodGet, path, nil)
				responses <- response
			}()
			assertFeed(reader.OnNode(other.Platform), "wait=100ms&"+query) // gives the long poll time to start waiting
			return responses
		}
		demoted, revoked := acme.WithKey(M{"scopes": []string{"*"}}), acme.WithKey(M{"scopes": []string{"*"}})
		leadsPoll := startLongPoll(acme, "events=lead.*")
		demotedPoll := startLongPoll(demoted, "")
		revokedPoll := startLongPoll(revoked, "")

		app.Delete(acme.AdminPath + "/keys/" + revoked.KeyID).AssertStatus(http.StatusNoContent)
		(<-revokedPoll).AssertError(http.StatusUnauthorized, "UNAUTHORIZED")
		app.Put(acme.AdminPath+"/keys/"+demoted.KeyID, M{"scopes": []string{"events:read"}}).AssertStatus(http.StatusOK)
		acme.Publish()
		assertDataOmission(t, (<-demotedPoll).AssertStatus(http.StatusOK).GetList("data")[0], "missing_scope:contact:read")
		lead := acme.Publish(M{"type": "lead.created"})
		cursor := (<-leadsPoll).AssertStatus(http.StatusOK).AssertEqual("data.0.id", lead).
			GetString("meta.pagination.next_cursor")

		shutdownPoll := startLongPoll(acme, "cursor="+cursor)
		other.Stop()
		if response := <-shutdownPoll; response != nil { // it may not have connected in time
			response.AssertStatus(http.StatusOK).AssertAbsent("data.0").AssertEqual("meta.pagination.next_cursor", cursor)
		}
	})
}

func TestFeedCursorExpiresOnlyIfLaterEventsWereDeleted(t *testing.T) {
	testkit.RunWithApp(t, func(_ *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme")
		ids := acme.PublishMany(2, nil)
		staleCursor, latestCursor := assertFeed(acme, "limit=1", ids[0]), assertFeed(acme, "", ids...)
		app.Clock.Advance(29 * day)
		kept := acme.Publish()
		app.Clock.Advance(2 * day)
		runRetentionUntil(app, "the cursor to expire", func() bool {
			return acme.Get("/api/v1/events?cursor="+staleCursor).Status != http.StatusOK
		})

		acme.Get("/api/v1/events?cursor="+staleCursor).AssertError(http.StatusGone, "CURSOR_EXPIRED")
		for _, query := range []string{"cursor=" + latestCursor, "", "since=" + distantPast} {
			assertFeed(acme, query, kept)
		}
	})
}

func TestFeedCursorNewerThanRestoredBackupIsExpired(t *testing.T) {
	testkit.RunOnBothDatabases(t, func(t *testing.T, db testkit.Database) {
		app := testkit.StartApp(t, db)
		acme := app.CreateWorkspace("acme")
		acme.PublishMany(100, nil)
		_, atBackup := readFeed(acme, "limit=200")
		acme.PublishMany(80, nil)
		_, afterBackup := readFeed(acme, "limit=200")
		app.Stop()
		testkit.Exec(t, db.Open(t), `DELETE FROM events WHERE seq > 100`, `UPDATE counters SET seq = 100 WHERE seq > 100`)

		acme = acme.OnNode(testkit.StartApp(t, db).Platform)
		acme.Get("/api/v1/events?cursor="+afterBackup).AssertError(http.StatusGone, "CURSOR_EXPIRED")
		ids := acme.PublishMany(100, nil)
		acme.Get("/api/v1/events?cursor="+afterBackup).AssertError(http.StatusGone, "CURSOR_EXPIRED")
		assertFeed(acme, "limit=200&cursor="+atBackup, ids...)
	})
}
