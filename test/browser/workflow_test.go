package browser_test

import (
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/recado-dev/recado/internal/testkit"
)

const crmCatalogFlag = "--catalog=../../examples/catalogs/crm.yaml"

var spanishTranslations = map[string]string{
	"Add endpoint":                    "Añadir endpoint",
	"Test":                            "Probar",
	"Resend":                          "Reenviar",
	"Resume":                          "Reanudar",
	"Recover":                         "Recuperar",
	"Include resource data":           "Incluir datos del recurso",
	"Choose at least one event":       "Elige al menos un evento",
	"lacks the permission leads:read": "le falta el permiso leads:read",
	"will not be shown again":         "No se volverá a mostrar",
	"Delivered":                       "Entregado",
	"Paused":                          "En pausa",
	"Too many failures":               "Demasiados fallos",
	"the 2 events":                    "los 2 eventos",
	"2 of 2":                          "2 de 2",
	"3 of 3":                          "3 de 3",
	"3 events":                        "3 eventos",
	"0 events":                        "0 eventos",
	"Healthy":                         "Operativo",
}

func TestEndpointLifecycleFromCreationToRecovery(t *testing.T) {
	for language, translate := range map[string]func(string) string{
		"en": func(text string) string { return text },
		"es": func(text string) string { return spanishTranslations[text] },
	} {
		t.Run(language, func(t *testing.T) {
			b, app := newTab(t), testkit.StartApp(t, testkit.NewSQLiteDatabase(t), crmCatalogFlag)
			receiver := testkit.NewReceiver(t)
			app.PutPolicy("standard", M{"delays": []string{}, "pause_after_failed_deliveries": 1})
			acme := app.CreateWorkspace("acme").
				WithMember("owner", M{"locale": language, "scopes": []string{"webhooks:write", "contacts:read"}})
			publish := func() string { return acme.Publish(M{"data": M{"id": "c1", "name": "Example"}}) }
			b.setTimeZone("America/Santiago")
			b.signIn(acme, "owner")

			b.pressControl(translate("Add endpoint"))
			b.fillField("#url", receiver.URL)
			b.pressControl(translate("Add endpoint"))
			b.waitForText("#events-faults", translate("Choose at least one event"))
			b.fillField("[data-search]", "pipeline")
			b.waitForExpression(`!document.querySelector("[value='contact.created']").checkVisibility()`)
			b.click("[value='lead.*']")
			b.fillField("[data-search]", "contact")
			b.click("[value='contact.created']")
			b.waitForText("label:has(#include_data)", translate("Include resource data"))
			b.click("#include_data")
			b.waitForText("#withheld .warn", translate("lacks the permission leads:read"))
			b.pressControl(translate("Add endpoint"))
			b.waitForText("main", translate("will not be shown again"))
			secret := b.getText("#secret")
			b.runSteps(chromedp.Reload())
			b.waitForExpression(fmt.Sprintf(`document.querySelector(".secret") && !document.body.innerText.includes(%q)`,
				secret))
			created := acme.Get("/api/v1/webhooks").AssertEqual("data.0.events", []string{"contact.created", "lead.*"}).
				AssertEqual("data.0.secret", secret[:9]).AssertAbsent("data.1")
			page := app.URL + "/panel/endpoints/" + created.GetString("data.0.id")

			b.pressControl(translate("Test"))
			b.waitForText("#event .titled", translate("Delivered"))
			testkit.AssertEqual(t, "the exact body", b.getText("#exact"),
				receiver.WaitForRequest(1).AssertEqual("type", "webhook.test").Text)

			// The open page shows the failure and the pause without a reload.
			b.navigate(page)
			receiver.RespondWith(http.StatusInternalServerError, "<b>down</b>")
			failed := publish()
			b.waitForText("#attempts", "500")
			b.waitForText("#endpoint .titled", translate("Paused"))
			b.waitForText("#endpoint .note", translate("Too many failures"))
			missed := []string{publish(), publish()}

			receiver.RespondWith(http.StatusOK, "")
			b.pressControl("contact.created")
			b.waitForText("#response", "<b>down</b>")
			b.pressControl(translate("Resend"))
			b.waitForText("#event .titled", translate("Delivered"))
			receiver.WaitForRequest(3).AssertEqual("id", failed).AssertEqual("data.name", "Example")

			b.navigate(page)
			b.pressControl(translate("Resume"))
			b.waitForText("#missed", translate("the 2 events"))
			b.pressControl(translate("Resume"))
			b.waitForText("#tally", translate("2 of 2"))
			arrived := receiver.WaitForRequest(4).GetString("id") + receiver.WaitForRequest(5).GetString("id")
			testkit.AssertEqual(t, "the missed events arrived",
				strings.Contains(arrived, missed[0]) && strings.Contains(arrived, missed[1]), true)

			// The form uses the browser's time zone: parsed as UTC, this until value would precede every event.
			b.navigate(page)
			b.waitForText("#endpoint .titled", translate("Healthy"))
			b.pressControl(translate("Recover"))
			b.waitForText("#matching", translate("0 events"))
			b.runSteps(chromedp.Evaluate[chromedp.Void](fmt.Sprintf(
				`document.querySelector("#until").value = new Date(%d).toLocaleString("sv").slice(0, 16)`,
				time.Now().Add(time.Hour).UnixMilli())))
			b.click("[value=succeeded]")
			b.waitForText("#matching", translate("3 events"))
			b.pressControl(translate("Recover"))
			b.waitForText("#tally", translate("3 of 3"))
			testkit.AssertEqual(t, "requests", len(receiver.WaitForRequests(8)), 8)
		})
	}
}

func TestPanelWorksInFrameOnlyOnListedOrigin(t *testing.T) {
	// Serves a page whose iframe loads the URL in its query string.
	startEmbeddingSite := func() string {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprintf(w, `<!doctype html><iframe width="1000" height="700" src="%s"></iframe>`,
				html.EscapeString(r.URL.RawQuery))
		}))
		t.Cleanup(server.Close)
		return strings.Replace(server.URL, "127.0.0.1", "localhost", 1) // cross-site to the panel
	}
	b, listed, unlisted := newTab(t), startEmbeddingSite(), startEmbeddingSite()
	app, receiver := testkit.StartApp(t, testkit.NewSQLiteDatabase(t), "--frame-ancestor="+listed), testkit.NewReceiver(t)
	acme := app.CreateWorkspace("acme").WithMember("owner", M{"scopes": []string{"*"}})
	page := app.URL + "/panel/endpoints/" + acme.Subscribe(receiver.URL).ID

	b.navigate(listed + "/?" + acme.CreatePortalLink("owner"))
	b.navigate(listed + "/?" + page)
	b.evaluateInFrame(`document.querySelector("#test").click()`)
	receiver.WaitForRequest(1).AssertEqual("type", "webhook.test")

	b.navigate(unlisted + "/?" + page)
	testkit.WaitUntil(t, "the browser to block the iframe", func() bool {
		return strings.Contains(strings.Join(b.takeErrors(), ""), "frame-ancestors")
	})
}
