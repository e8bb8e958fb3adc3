package browser_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/recado-dev/recado/internal/testkit"
)

// Set RECADO_SCREENSHOTS to a directory to save a screenshot of every page, and RECADO_SCREENSHOT_LANGUAGE=en for
// English. Spanish is the default because its longer texts overflow first.
func TestEveryPageIsAccessibleInLightAndDarkAndFitsAPhone(t *testing.T) {
	axe, err := os.ReadFile("../node/node_modules/axe-core/axe.min.js")
	if err != nil {
		testkit.SkipUnavailable(t, "axe-core is not installed; run npm ci in test/node")
	}
	language := cmp.Or(os.Getenv("RECADO_SCREENSHOT_LANGUAGE"), "es")
	b, f := newTab(t), newFixture(t, language)
	b.setLanguage(language)
	checkPage := func(name string) { t.Helper(); b.checkPage(name, string(axe)) }
	visitPage := func(name, path string) { t.Helper(); b.navigate(f.URL + "/panel" + path); checkPage(name) }
	submitForm := func(selector string) {
		t.Helper()
		b.waitForExpression(`window.left = true`)
		b.click(selector)
		b.waitForExpression(`!window.left`)
	}

	visitPage("signed-out", "/endpoints")
	b.signIn(f.sandbox, "owner")
	checkPage("empty-sandbox")

	b.signIn(f.acme, "owner")
	checkPage("endpoints")
	healthy, failing, paused := "/endpoints/"+f.healthy.ID, "/endpoints/"+f.failing.ID, "/endpoints/"+f.paused.ID
	visitPage("overview", healthy)
	visitPage("paused", paused+"?period=hour&status=succeeded")
	visitPage("events", failing+"/events")
	visitPage("event", failing+"/events/"+f.failedEvent)
	visitPage("lookup", failing+"/lookup?id=evt_0")
	visitPage("held", failing+"/held")
	visitPage("settings", failing+"/settings")
	visitPage("resume", paused+"/resume")
	visitPage("recover", healthy+"/recover")
	visitPage("progress", failing+"/progress?total=8")
	visitPage("delete", paused+"/delete")
	visitPage("new", "/endpoints/new?events=health_record.updated")
	b.navigate(f.URL + "/panel" + failing + "/edit")
	b.fillField("#url", "x")
	b.fillField("#filter", "a ==")
	submitForm("#save")
	checkPage("edit-invalid")
	b.navigate(f.URL + "/panel" + healthy + "/signing")
	b.click("#rotation summary")
	submitForm("#rotate")
	checkPage("signing")
	b.navigate(f.URL + "/panel/catalog")
	b.click(".entry summary")
	checkPage("catalog")
	visitPage("notifications", "/notifications")

	visitPage("sign-in", "/operator")
	b.fillField("#key", testkit.AdminKey)
	submitForm("#sign-in")
	checkPage("status")
	visitPage("outbox", "/operator/outbox")
	f.CreateWorkspace("late")
	submitForm("[name=row]")
	testkit.WaitUntil(t, "the rejected row to become an event", func() bool {
		b.runSteps(chromedp.Reload())
		return b.getText(".stats div:first-child dd")+b.getText(".stats div:last-child dd") == "00"
	})
	visitPage("workspaces", "/operator/workspaces")
	visitPage("workspace", "/operator/workspaces/acme")
	submitForm("[name=member]")
	visitPage("audit-as-operator", "/audit")
}

// checkPage checks the open page's accessibility in the light and dark color schemes, and its width on a phone.
func (b *browserTab) checkPage(name, axe string) {
	b.t.Helper()
	checkAccessibility := func(scheme, options string) {
		b.t.Helper()
		found := runAction(b, chromedp.Evaluate[[]string](fmt.Sprintf(`
			axe.run({resultTypes: ["violations"], preload: false, %s}).then(({violations}) => violations.map((v) =>
				v.impact + " " + v.id + ": " + v.nodes.slice(0, 3).map((n) => n.target + " " + n.failureSummary)))`,
			options), chromedp.EvalAwaitPromise))
		for _, violation := range found {
			b.t.Errorf("%s, %s: %s", name, scheme, violation)
		}
		b.saveScreenshot(name + "-" + scheme)
	}
	b.waitForExpression(`Object.defineProperty(document, "hidden", {value: true})`) // stops the polling
	b.runSteps(chromedp.Evaluate[chromedp.Void](axe))
	b.setColorScheme("light")
	checkAccessibility("light", "")
	b.setColorScheme("dark")
	checkAccessibility("dark", `runOnly: ["color-contrast", "link-in-text-block"]`)

	b.setColorScheme("light")
	b.runSteps(chromedp.EmulateViewport(375, 700))
	overflowing := runAction(b, chromedp.Evaluate[[]string](`
		[document.documentElement, ...document.querySelectorAll(".card")]
		.filter((element) => element.scrollWidth > element.clientWidth)
		.map((element) => element.tagName + "." + element.className)`))
	if len(overflowing) > 0 {
		b.t.Errorf("%s: too wide for a phone: %v", name, overflowing)
	}
	b.saveScreenshot(name + "-narrow")
	b.runSteps(chromedp.EmulateViewport(1280, 800))
}

func (b *browserTab) saveScreenshot(name string) {
	b.t.Helper()
	if dir := os.Getenv("RECADO_SCREENSHOTS"); dir != "" {
		image := runAction(b, chromedp.FullScreenshot(100))
		testkit.AssertNoError(b.t, os.WriteFile(filepath.Join(dir, name+".png"), image, 0o600))
	}
}
