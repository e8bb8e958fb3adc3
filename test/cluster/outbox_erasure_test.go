package cluster_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/recado-dev/recado/internal/testkit"
	"github.com/recado-dev/recado/outbox"
)

func TestErasureCoversOutboxRowsWrittenBeforeItAndNoLaterOnes(t *testing.T) {
	const rounds = 20
	runForDialectsAndStores(t, allDialects, func(t *testing.T, f *relayFixture) {
		insert := func(eventType, resourceID, name string) {
			f.insert(fmt.Sprintf(`{"workspace_id":"acme","type":%q,"resource":{"id":%q},"data":{"name":%q},
				"author":{"kind":"contact","name":%[3]q}}`, eventType, resourceID, name))
		}
		insert("contact.updated", "rejected", "before-erasure") // its type does not exist yet
		f.waitForRowCounts(0, 1)
		eraseContact(f.app, f.acme, "rejected")
		for i := range rounds {
			id := fmt.Sprint("contact", i)
			insert("contact.created", id, "before-erasure")
			eraseContact(f.app, f.acme, id)
			insert("contact.created", id, "after-erasure")
		}
		f.app.PutEventType("contact.updated")
		f.exec(`UPDATE recado_outbox SET error = NULL WHERE error IS NOT NULL`)
		f.waitForRowCounts(0, 0)

		feed := f.acme.Get("/api/v1/events?include_data=true&limit=200").AssertStatus(http.StatusOK)
		testkit.AssertEqual(t, "events", len(feed.GetList("data")), 2*rounds+1)
		testkit.AssertEqual(t, "names written before the erasure", strings.Count(feed.Text, "before-erasure"), 0)
		testkit.AssertEqual(t, "names written after it", strings.Count(feed.Text, "after-erasure"), 2*rounds)
	})
}

func eraseContact(node *testkit.App, workspace testkit.Workspace, id string) {
	node.T.Helper()
	node.Post(workspace.AdminPath+"/erase", M{"resource": M{"type": "contact", "id": id}}).
		AssertStatus(http.StatusAccepted)
}

func insertContact(f *relayFixture, id, name string) {
	const format = `{"workspace_id":"acme","type":"contact.created","resource":{"id":%q},"data":{"name":%q}}`
	f.insert(fmt.Sprintf(format, id, name))
}

func TestErasureOnANodeWhoseClockIsBehindCoversOutboxRows(t *testing.T) {
	t.Parallel()
	const rounds = 10
	store := testkit.NewPostgresDatabase(t)
	f, other := startRelay(t, store, newOutbox(t, outbox.Postgres)), testkit.StartApp(t, store)
	other.Clock.Step(-20 * time.Second)
	for i := range rounds {
		id := fmt.Sprint("contact", i)
		insertContact(f, id, "before-erasure")
		eraseContact(other, f.acme, id)
	}
	f.waitForRowCounts(0, 0)
	feed := f.acme.Get("/api/v1/events?include_data=true")
	testkit.AssertEqual(t, "erased events", strings.Count(feed.Text, `"data_omitted":"erased"`), rounds)
}

func TestErasureDatedInTheFutureDoesNotCoverLaterRows(t *testing.T) {
	runForDialectsAndStores(t, []outbox.Dialect{outbox.SQLite}, func(t *testing.T, f *relayFixture) {
		tables := f.app.Database.Open(t)
		eraseContact(f.app, f.acme, "c1")
		testkit.Exec(t, tables, `UPDATE erasures SET erased_at = erased_at + 31536000000`)
		f.app.Clock.Advance(time.Minute)
		testkit.WaitUntil(t, "erased_at to be corrected", func() bool {
			return testkit.QueryCount(t, tables, `SELECT count(corrected_at) FROM erasures`) == 1
		})
		testkit.Exec(t, tables, `UPDATE erasures SET corrected_at = corrected_at - 60000`) // a minute passes
		insertContact(f, "c1", "after-erasure")
		f.receiver.WaitForRequest(1).AssertEqual("data.name", "after-erasure")
	})
}
