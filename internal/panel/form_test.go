package panel_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/recado-dev/recado/internal/testkit"
)

func TestEndpointFormSetsEveryFieldAndShowsSecretOnce(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme, receiver := app.CreateWorkspace("acme", M{"max_subscriptions": 1}), testkit.NewReceiver(t)
		app.PutEventType("invoice.payment.failed")
		client := signIn(t, acme, "owner", M{"scopes": wildcard})
		form := withFields(client.get(endpointsPath+"/new").getFormValues(), "url", " "+receiver.URL+" ", "events",
			"contact.*", "more_events", "invoice.payment.*, ",
			"description", "Billing", "include_data", "on", "ordered", "on", "format", "object", "policy", "quick",
			"rate_limit", "2.5", "max_concurrency", "3",
			"filter", "true &&\r\n true", "headers", "X-Token:  a:b \r\n\r\nX-Other: c\r\n")
		secret := client.post(endpointsPath+"/new", form).assertStatus(http.StatusOK).getText("secret")
		created := acme.Get("/api/v1/webhooks").GetList("data")[0].AssertEqual("url", receiver.URL).
			AssertEqual("events", []string{"contact.*", "invoice.payment.*"}).
			AssertEqual("description", "Billing").AssertEqual("include_data", true).AssertEqual("ordered", true).
			AssertEqual("format", "object").AssertEqual("policy", "quick").
			AssertEqual("rate_limit", 2.5).AssertEqual("max_concurrency", 3).AssertEqual("filter", "true &&\n true").
			AssertEqual("owner_id", "owner").AssertEqual("secret", secret[:9])
		acme.Publish()
		testkit.AssertEqual(t, "X-Token", receiver.WaitForRequest(1).Header.Get("X-Token"), "a:b")

		endpointPath := endpointsPath + "/" + created.GetString("id")
		for _, path := range []string{"/signing", "/settings", "/edit"} {
			client.get(endpointPath+path).assertAbsent(secret, "a:b")
		}
		client.post(endpointsPath+"/new", form).assertStatus(http.StatusConflict).assertText("main", "only 1 endpoint.")

		testkit.AssertEqual(t, "the secret revealed", client.post(endpointPath+"/reveal", nil).getText("secret"), secret)
		rotated := client.post(endpointPath+"/rotate", url.Values{"overlap": {"1h"}}).
			assertText("main", "previous secret also signs").assertAbsent(secret).getText("secret")
		client.post(endpointPath+"/end-rotation", nil).assertText("main", rotated[:9]).
			assertAbsent("previous secret also signs", rotated)

		client.post(endpointPath+"/edit", url.Values{"url": {receiver.URL}, "events": wildcard}).
			assertText("main", "were saved")
		acme.Get("/api/v1/webhooks").AssertEqual("data.0.headers", M{}).AssertEqual("data.0.filter", nil).
			AssertEqual("data.0.rate_limit", nil).AssertEqual("data.0.max_concurrency", 64)
		client.post(endpointPath+"/delete", nil).assertPath(endpointsPath).
			assertText("main", "was deleted", "No endpoints yet")
	}, "--reveal-secrets")
}

func TestEditPreviewShowsOwnershipTransferAndOmittedData(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme, receiver := app.CreateWorkspace("acme", M{"plan": "big"}), testkit.NewReceiver(t)
		app.PutEventType("invoice.payment.failed")
		app.PutEventType("report.ready", M{"plans": []string{"big"}})
		sub := acme.Subscribe(strings.Replace(receiver.URL, "://", "://user:password@", 1), M{
			"events":      []string{"report.ready", "invoice.payment.*", "contact.created", "webhook.test"},
			"description": "\ntwo\r\nlines ",
			"filter":      " true &&\r\ntrue", "headers": M{"X-Token": "kept"}, "rate_limit": 0.125,
		})
		app.CreateWorkspace("acme", M{"plan": "small"})
		client := signIn(t, acme, "editor", M{"scopes": []string{"webhooks:write", "invoice:read"}})
		unchangedForm := client.get(getEndpointPath(sub)+"/edit").
			assertAbsent("Saving will make you", "without their data").getFormValues()

		client.post(getEndpointPath(sub)+"/edit", unchangedForm).assertStatus(http.StatusOK)
		acme.Get("/api/v1/audit").AssertEqual("data.0.action", "webhooks.create")

		renamed := withFields(unchangedForm, "description", "Renamed")
		client.post(getEndpointPath(sub)+"/preview", renamed).assertAbsent("Saving will make you", "without their data")
		client.post(getEndpointPath(sub)+"/edit", renamed).assertStatus(http.StatusOK)
		sub.Fetch().AssertEqual("data.description", "Renamed").AssertEqual("data.owner_kind", "api_key")

		refiltered := withFields(unchangedForm, "filter", "")
		client.post(getEndpointPath(sub)+"/preview", refiltered).assertText("ownership", "Saving will make you").
			assertText("withheld", "contact.created The owner lacks the permission contact:read").
			assertAbsent("invoice:read", "report:read")
		client.post(getEndpointPath(sub)+"/edit", refiltered).assertStatus(http.StatusOK)
		sub.Fetch().AssertEqual("data.owner_id", "editor").
			AssertEqual("data.data_withheld", []string{"missing_scope:contact:read"})

		acme.WithMember("editor", M{"active": false})
		newOwner := signIn(t, acme, "new-owner", M{"scopes": wildcard})
		newOwner.get(getEndpointPath(sub)).assertText("endpoint", "no longer active")
		newOwner.post(getEndpointPath(sub)+"/claim", nil).assertAbsent("no longer active")
		sub.Fetch().AssertEqual("data.owner_id", "new-owner")
	})
}

func TestFieldErrorsAreTranslatedAndPreserveInput(t *testing.T) {
	app := testkit.StartApp(t, testkit.NewSQLiteDatabase(t))
	acme := app.CreateWorkspace("acme")
	app.PutEventType("report.ready", M{"plans": []string{"big"}})
	english := signIn(t, acme, "en", M{"scopes": wildcard, "locale": "en"}).withHeader("Accept-Language", "es")
	spanish := signIn(t, acme, "any", M{"scopes": wildcard}).withHeader("Accept-Language", "fr, es-CL;q=0.8, en;q=0.5")
	valid := withFields(english.get(endpointsPath+"/new").getFormValues(), "url", testkit.NewReceiver(t).URL, "events",
		"*", "description", "typed")
	for _, test := range []struct{ field, value, english, spanish string }{
		{"url", "example.com", "starts with https://", "empiece por https://"},
		{"url", "https://[::1]/", "recado listen", "tu equipo"},
		{"events", "nothing.*", "matches no event", "no coincide"},
		{"events", "report.ready", "not in your plan", "no está en tu plan"},
		{"description", strings.Repeat("a", 1001), "1,000 characters", "1000 caracteres"},
		{"filter", "true &&\r\n  )", "line 2, column 3", "línea 2, columna 3"},
		{"headers", "no colon", "Name: value", "Nombre: valor"},
		{"headers", "A: 1\r\nA: 2", "given twice: A", "repetida: A"},
		{"headers", "Host: a", "ourselves: Host", "nosotros: Host"},
		{"headers", "A: ***", "value again", "de nuevo el valor"},
		{"rate_limit", "many", "Enter a number", "Escribe un número"},
		{"rate_limit", "NaN", "Enter a number", "Escribe un número"},
		{"max_concurrency", "0", "whole number", "número entero"},
		{"policy", "gone", "no longer exists", "ya no existe"},
		{"secret", "short", "16 to 256", "entre 16 y 256"},
	} {
		form := withFields(valid, test.field, test.value)
		spanish.post(endpointsPath+"/new", form).assertText(test.field+"-faults", test.spanish)
		returnedForm := english.post(endpointsPath+"/new", form).assertText(test.field+"-faults", test.english).
			getFormValues()
		for _, field := range []string{"url", "description", "filter", "headers", "rate_limit", "secret"} {
			testkit.AssertEqual(t, field+" after a validation error", returnedForm.Get(field), form.Get(field))
		}
	}
	acme.Get("/api/v1/webhooks").AssertAbsent("data.0")
}
