package behaviour_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/recado-dev/recado/internal/testkit"
)

func assertOutcome(sub testkit.Subscription, eventID, outcome string) {
	sub.T.Helper()
	if outcome == "succeeded" {
		sub.WaitForDelivery(eventID, outcome)
	}
	sub.Get(sub.Path+"/explain/"+eventID).AssertStatus(http.StatusOK).AssertEqual("data.outcome", outcome)
}

func TestPrefixAndFilterSelectDeliveries(t *testing.T) {
	runOnTwoNodes(t, func(t *testing.T, app, other *testkit.App) {
		acme := app.CreateWorkspace("acme")
		receiver := testkit.NewReceiver(t)
		app.PutEventType("lead.created")
		sub := acme.Subscribe(receiver.URL, M{
			"events": []string{"lead.*"}, "format": "object", "filter": "event.data.score > 50\n",
		})
		sub.Fetch().AssertEqual("data.filter", "event.data.score > 50")
		app.PutEventType("lead.note.added")
		app.PutEventType("lead.scored", M{"plans": []string{"pro"}})
		publish := func(eventType string, data M, deliveries int) string {
			t.Helper()
			return other.Post("/admin/v1/events", acme.BuildEvent(M{"type": eventType, "data": data})).
				AssertStatus(http.StatusAccepted).AssertEqual("data.deliveries", deliveries).GetString("data.id")
		}
		assertOutcome(sub, publish("lead.note.added", M{"score": 50.5}, 1), "succeeded")
		assertOutcome(sub, publish("lead.created", M{"score": 50}, 0), "filtered")
		assertOutcome(sub, publish("lead.scored", M{"score": 99}, 0), "plan_restricted")
		assertOutcome(sub, publish("contact.created", M{"score": 99}, 0), "not_subscribed")

		unscored := publish("lead.created", M{}, 0)
		sub.WaitForDelivery(unscored, "skipped").AssertEqual("skip_reason", "filter_error").AssertEqual("attempts", 0)
		sub.Fetch().AssertEqual("data.consecutive_failures", 0)
		sub.Post(sub.Path+"/recover", M{"since": distantPast}).AssertStatus(http.StatusAccepted).AssertEqual("data.queued", 1)
		assertOutcome(sub, unscored, "succeeded")

		sub.Update(M{"filter": nil}).AssertEqual("data.filter", nil)
		assertOutcome(sub, publish("lead.created", M{"score": 1}, 1), "succeeded")
		testkit.AssertEqual(t, "requests", len(receiver.Requests()), 3)
	})
}

func TestFilterCannotReadOmittedData(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme")
		receiver := testkit.NewReceiver(t)
		app.PutEventType("patient.seen", M{"sensitive": true})
		const dataFilter = `event.data.name.startsWith("E")`
		revoked := acme.WithKey(M{"scopes": []string{"*"}})
		denied := map[string]struct {
			owner  testkit.Workspace
			fields M
		}{
			"not_requested":              {acme, M{"include_data": false}},
			"missing_scope:contact:read": {acme.WithKey(M{"scopes": []string{"webhooks:write"}}), nil},
			"restricted_visibility":      {acme.WithKey(M{"scopes": []string{"*"}, "restricted_visibility": true}), nil},
			"owner_unavailable":          {revoked, nil},
		}
		var dataFilterSubs, omissionFilterSubs []testkit.Subscription
		for reason, c := range denied {
			dataFilterSubs = append(dataFilterSubs, c.owner.Subscribe(receiver.URL, M{"filter": dataFilter}, c.fields))
			omissionFilter := `!has(event.data) && event.data_omitted == "` + reason + `"`
			omissionFilterSubs = append(omissionFilterSubs,
				c.owner.Subscribe(receiver.URL, M{"filter": omissionFilter}, c.fields))
		}
		allowed := acme.Subscribe(receiver.URL, M{"filter": dataFilter})
		app.Delete(acme.AdminPath + "/keys/" + revoked.KeyID).AssertStatus(http.StatusNoContent)

		matchingID, nonMatchingID := acme.Publish(), acme.Publish(M{"data": M{"name": "Other"}})
		assertOutcome(allowed, matchingID, "succeeded")
		assertOutcome(allowed, nonMatchingID, "filtered")
		assertOutcome(allowed, acme.Publish(M{"type": "patient.seen"}), "skipped")
		for i := range dataFilterSubs {
			dataFilterSubs[i].Client, omissionFilterSubs[i].Client = acme.Client, acme.Client
			for _, id := range []string{matchingID, nonMatchingID} {
				assertOutcome(dataFilterSubs[i], id, "skipped")
				assertOutcome(omissionFilterSubs[i], id, "succeeded")
			}
		}

		// An editor who may not read the data cannot probe it with the previous owner's permissions either.
		allowed.Client = denied["restricted_visibility"].owner.Client
		allowed.Update(M{"filter": `event.data.name.startsWith("Ex")`})
		assertOutcome(allowed, acme.Publish(), "skipped")
	})
}

func TestInvalidFilterIsRejectedWithErrorPosition(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		sub := app.CreateWorkspace("acme").Subscribe(testkit.NewReceiver(t).URL, M{"filter": "true"})
		for filter, cause := range map[string]string{
			"true &&\n  event.type = 'a'":      "line 2, column 14",
			`evnt.type == "a"`:                 "line 1, column 1: undeclared reference to 'evnt'",
			`"a"`:                              "true or false",
			"event.type == '\x00'":             "",
			strings.Repeat("!", 4096) + "true": "4096",
		} {
			sub.Patch(sub.Path, M{"filter": filter}).AssertInvalidField("filter").
				AssertContains("error.details.body.0.message", cause)
		}
		sub.Fetch().AssertEqual("data.filter", "true")
	})
}

func TestFilterOverCostLimitSkipsOnlyItsOwnDelivery(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme")
		receiver := testkit.NewReceiver(t)
		subscribe := func(filter string) testkit.Subscription { return acme.Subscribe(receiver.URL, M{"filter": filter}) }
		cheap := subscribe(`event.data.text.endsWith("a") && event.data.list.all(x, x == 0)`)
		costly := []testkit.Subscription{
			subscribe(`event.data.text.matches("(a?){100}[ab]{300}c")`),
			subscribe(`event.data.list.all(x, event.data.list.all(y, event.data.list.all(z, true)))`),
			subscribe(`event.data.list.map(x, event.data.text + event.data.text).size() > 0`),
		}
		id := acme.Publish(M{"data": M{"text": strings.Repeat("a", 1_000_000), "list": make([]int, 5000)}})
		cheap.WaitForDelivery(id, "succeeded")
		for _, sub := range costly {
			sub.WaitForDelivery(id, "skipped").AssertEqual("skip_reason", "filter_error")
		}
	})
}
