package panel_test

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/recado-dev/recado/internal/server"
	"github.com/recado-dev/recado/internal/testkit"
)

func TestChartsCombineRollupsWithCurrentMinute(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		app.PutPolicy("standard", M{"delays": []string{}})
		acme, receiver := app.CreateWorkspace("acme"), testkit.NewReceiver(t)
		sub := acme.Subscribe(receiver.URL)
		acme.PublishMany(4, nil)
		sub.WaitForAttempts(4)
		app.Clock.Advance(48 * time.Hour)
		acme.PublishMany(2, nil)
		sub.WaitForAttempts(6)
		app.Clock.Advance(3 * time.Hour)
		receiver.RespondWith(http.StatusInternalServerError, "")
		acme.Publish()
		sub.WaitForAttempts(7)

		testkit.Exec(t, app.Database.Open(t), `DELETE FROM attempts`) // the charts must not read this table
		client := signIn(t, acme, "owner", M{"scopes": wildcard})
		client.get(getEndpointPath(sub)+"?period=hour").assertText("activity", "rate0% Attempts1 Failed1")
		client.get(getEndpointPath(sub)).assertText("activity", "rate66.6% Attempts3 Failed1")
		client.get(getEndpointPath(sub)+"?period=week").
			assertText("activity", "rate85.7% Attempts7 Failed1", "succeeded: 4, failed: 0")
		client.get(endpointsPath).assertText("main", "Failing", "66.6%3 attempts")
	})
}

func TestEventLookupExplainsOutcome(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme")
		app.PutEventType("lead.created")
		earlierEventID := acme.Publish()
		sub := acme.Subscribe(testkit.NewReceiver(t).URL,
			M{"events": []string{"contact.*"}, "filter": `event.data.name == "Example"`})
		delivered := acme.Publish()
		sub.WaitForDelivery(delivered, "succeeded")
		client := signIn(t, acme, "owner", M{"scopes": wildcard})
		for id, outcome := range map[string]string{
			" evt_" + strings.ReplaceAll(delivered, "-", "") + " ": "accepted this event",
			earlierEventID:                              "before this endpoint existed",
			acme.Publish(M{"type": "lead.created"}):     "not among those",
			acme.Publish(M{"data": M{"name": "Other"}}): "filter left the event out",
			acme.Publish(M{"data": M{}}):                "filter gave an error",
			"invalid":                                   "no event with that ID",
		} {
			client.get(getEndpointPath(sub)+"/lookup?id="+url.QueryEscape(id)).assertText("outcome", outcome)
		}
		client.get(getEndpointPath(sub)+"/events?status=skipped").assertText("deliveries", "Skipped").assertAbsent(delivered)
		client.get(getEndpointPath(sub)+"?event=contact.*").assertText("attempts", delivered)
		client.get(getEndpointPath(sub)+"?status=failed").assertText("attempts", "Nothing matches")
	})
}

func TestHeldKeysPageShowsBlockingEvent(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		app.PutPolicy("standard", M{"delays": []string{"1h"}})
		acme, receiver := app.CreateWorkspace("acme"), testkit.NewReceiver(t)
		receiver.RespondWith(http.StatusInternalServerError, "")
		sub := acme.Subscribe(receiver.URL, M{"ordered": true})
		client := signIn(t, acme, "owner", M{"scopes": wildcard})
		client.get(getEndpointPath(sub)+"/held").assertText("held", "Nothing is held")

		keys := []string{"long", "long", "short", "long", "short", "long", "alone"}
		ids := acme.PublishMany(len(keys), func(i int) M { return M{"ordering_key": keys[i]} })
		sub.WaitForAttempts(3)
		held := client.get(getEndpointPath(sub)+"/held").assertText("held", "long 3 waiting", "short 1 waiting",
			"1 attempt · The endpoint answered 500").assertAbsent("alone", ids[1])
		testkit.AssertEqual(t, "links to each key's blocking event",
			strings.Contains(held.source, ids[0]) && strings.Contains(held.source, ids[2]), true)
		client.get(getEndpointPath(sub)+"/events/"+ids[1]).assertText("outcome", "Held behind an earlier event")
	})
}

func TestResumeRecoversMissedEventsAndShowsProgress(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		app.PutPolicy("standard", M{"timeout": "1m"})
		acme, receiver := app.CreateWorkspace("acme", M{"name": "Acme 100%"}), testkit.NewReceiver(t)
		app.CreateWorkspace("other", M{"name": "Other 1000"})
		sub := acme.Subscribe(receiver.URL + "/token-in-path")
		client := signIn(t, acme, "owner", M{"scopes": wildcard, "role": "owner"})
		receiver.RespondWith(http.StatusGone, "")
		acme.Publish()
		sub.WaitForField("paused_reason", "gone")
		acme.PublishMany(29, nil)

		operator := signInOperator(t, app, testkit.AdminKey)
		operator.get("/panel/operator").assertText("unhealthy", "Paused Acme 100%", receiver.URL, "410 Gone").
			assertAbsent("token-in-path")
		operator.get("/panel/operator/workspaces?q=mE+100%25").assertText("main", "Acme 100%").assertAbsent("Other 1000")
		operator.get("/panel/operator/workspaces?q=%25").assertText("main", "Acme 100%").assertAbsent("Other 1000")

		owner := acme.WithMember("owner", M{})
		testkit.WaitUntil(t, "a notification", func() bool { return owner.Get("/api/v1/notifications").Has("data.0") })
		client.get("/panel/notifications").assertText("main", "An endpoint was paused Unread")
		notificationID := owner.Get("/api/v1/notifications").GetInt("data.0.id")
		client.post(fmt.Sprintf("/panel/notifications/%d/read", notificationID), nil).
			assertAbsent("Unread")

		client.post(getEndpointPath(sub)+"/recover", nil).assertStatus(http.StatusConflict)
		release := receiver.BlockResponses()
		resumePage := client.get(getEndpointPath(sub)+"/resume").assertText("missed", "the 30 events")
		progressPath := client.post(getEndpointPath(sub)+"/resume", resumePage.getFormValues()).
			assertText("tally", "0 of 30").response.Request.URL.RequestURI()
		acme.Publish()
		client.get(progressPath).assertText("tally", "0 of 30")
		release(http.StatusOK)
		testkit.WaitUntil(t, "the recovery to finish",
			func() bool { return client.get(progressPath).getText("tally") == "30 of 30 done" })
		testkit.AssertEqual(t, "requests", len(receiver.WaitForRequests(32)), 32)

		form := withFields(client.get(getEndpointPath(sub)+"/recover").getFormValues(), "since", "2030-01-02T00:00",
			"until", "2030-01-01T00:00")
		client.post(getEndpointPath(sub)+"/recover", form).assertStatus(http.StatusBadRequest).
			assertText("until-faults", "not before the start")
		client.post(getEndpointPath(sub)+"/recover", url.Values{"chosen": {"yes"}}).
			assertText("statuses-faults", "at least one")
	})
}

func TestEndpointListIsPaginated(t *testing.T) {
	app, receiver := testkit.StartApp(t, testkit.NewSQLiteDatabase(t)), testkit.NewReceiver(t)
	acme := app.CreateWorkspace("acme")
	for i := range 51 {
		acme.Subscribe(fmt.Sprintf("%s/%d/", receiver.URL, i))
	}
	client := signIn(t, acme, "owner", M{"scopes": wildcard})
	client.get(endpointsPath).assertText("main", "/0/", "/49/", "Next page").assertAbsent("/50/")
	client.get(endpointsPath+"?cursor=50").assertText("main", "/50/", "First page").assertAbsent("/49/", "Next page")
}

func TestBrandFlagsSetNameLogoAndColor(t *testing.T) {
	logo := filepath.Join(t.TempDir(), "logo")
	testkit.AssertNoError(t, os.WriteFile(logo,
		[]byte("\ufeff<?xml version=\"1.0\"?>\n<svg xmlns=\"http://www.w3.org/2000/svg\"/>"), 0o600))
	app := testkit.StartApp(t, testkit.NewSQLiteDatabase(t), "--brand=Example", "--brand-color=FD0", "--brand-logo="+logo)
	client := newPanelClient(t, app.URL)
	testkit.AssertEqual(t, "the page shows the logo", strings.Contains(client.get(endpointsPath).
		assertText("main", "from Example").source, `<img src="/panel/assets/logo`), true)
	testkit.AssertEqual(t, "the logo's type", client.get("/panel/assets/logo").response.Header.Get("Content-Type"),
		"image/svg+xml")
	testkit.AssertEqual(t, "dark text on yellow",
		strings.Contains(client.get("/panel/assets/brand.css").source, "--brand: #ffdd00; --on-brand: #000000"), true)
}

func TestStartupErrorNamesInvalidPanelFlag(t *testing.T) {
	for _, flags := range [][]string{
		{"--brand-color=red;}"},
		{"--brand-logo=pages_test.go.missing"},
		{"--brand-logo=assets/base.css"},
		{"--frame-ancestor=*"},
		{"--frame-ancestor=https://app.example.com/settings"},
		{"--frame-ancestor=https://app.example.com; script-src *"},
		{"--frame-ancestor=https://app.example.com", "--public-url=http://hooks.example.com"},
	} {
		settings, err := server.ParseSettings(append(testkit.NewSQLiteDatabase(t).Flags(), flags...)...)
		if err == nil {
			_, err = server.Start(t.Context(), settings, server.Environment{Log: settings.NewLogger(&testkit.Buffer{})})
		}
		if flag, _, _ := strings.Cut(flags[0], "="); err == nil || !strings.Contains(err.Error(), flag) {
			t.Errorf("%v: %v", flags, err)
		}
	}
}
