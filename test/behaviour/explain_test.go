package behaviour_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/recado-dev/recado/internal/testkit"
)

func TestExplainReportsPlanOrFilterAcrossPlanChanges(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme", M{"plan": "free"})
		app.PutEventType("contact.scored", M{"plans": []string{"pro"}})
		sub := acme.Subscribe(testkit.NewReceiver(t).URL, M{"filter": `event.data.name == "Example"`})
		excluded := acme.Publish(M{"type": "contact.scored"})
		app.Put(acme.AdminPath, M{"plan": "pro"}).AssertStatus(http.StatusOK)
		assertOutcome(sub, excluded, "plan_restricted")

		filtered := acme.Publish(M{"type": "contact.scored", "data": M{"name": "Other"}})
		app.Put(acme.AdminPath, M{"plan": "free"}).AssertStatus(http.StatusOK)
		assertOutcome(sub, filtered, "filtered")
	})
}

func TestWithheldDataIsReportedByExplainAndTheObjectAPI(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		const reason = "missing_scope:contact:read"
		acme := app.CreateWorkspace("acme").WithKey(M{"scopes": []string{"webhooks:write"}})
		created := acme.Post("/v1/webhook-endpoints", M{
			"url": testkit.NewReceiver(t).URL, "events": []string{"contact.created"},
		})
		created.AssertStatus(http.StatusCreated).AssertEqual("dataWithheld.0", reason)

		sub := testkit.Subscription{Client: acme.Client, Path: "/api/v1/webhooks/" + created.GetString("id")}
		id := acme.Publish()
		sub.WaitForDelivery(id, "succeeded")
		sub.Get(sub.Path+"/explain/"+id).AssertEqual("data.outcome", "succeeded").AssertContains("data.message", reason)
	})
}

func TestExplainReportsEveryOutcome(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme")
		receiver := testkit.NewReceiver(t)
		app.PutEventType("lead.created")
		app.PutEventType("contact.scored", M{"plans": []string{"pro"}})
		app.PutPolicy("twice", M{"delays": []string{"1h"}})
		early := acme.Publish()
		sub := acme.Subscribe(receiver.URL, M{
			"events": []string{"contact.*"}, "policy": "twice", "filter": `event.data.name != "Excluded"`,
		})
		assertExplanation := func(id, outcome, substring string) {
			t.Helper()
			sub.Get(sub.Path+"/explain/"+id).AssertStatus(http.StatusOK).AssertEqual("data.outcome", outcome).
				AssertContains("data.message", substring)
		}
		assertExplanation(early, "before_subscription", "before this subscription")
		lead := acme.Publish(M{"type": "lead.created"})
		assertExplanation(lead, "not_subscribed", "lead.created")
		assertExplanation(acme.Publish(M{"type": "contact.scored"}), "plan_restricted", "contact.scored")
		assertExplanation(acme.Publish(M{"data": M{"name": "Excluded"}}), "filtered", "filter was false")
		assertExplanation(acme.Publish(M{"data": M{}}), "skipped", "filter failed")
		delivered := acme.Publish()
		sub.WaitForAttempts(1)
		assertExplanation(formatObjectEventID(delivered), "succeeded", "accepted")

		receiver.RespondWith(http.StatusInternalServerError, "")
		failing := acme.Publish()
		sub.WaitForAttempts(2)
		assertExplanation(failing, "pending", "http_500")
		app.Clock.Advance(time.Hour + time.Second)
		sub.WaitForAttempts(3)
		assertExplanation(failing, "failed", "number 2")
		sub.Update(M{"enabled": false, "events": []string{"*"}})
		assertExplanation(acme.Publish(), "skipped", "disabled")
		assertExplanation(lead, "changed_since", "edited")

		for _, id := range []string{"nonsense", app.CreateWorkspace("other").Publish()} {
			sub.Get(sub.Path+"/explain/"+id).AssertError(http.StatusNotFound, "NOT_FOUND")
		}
	})
}
