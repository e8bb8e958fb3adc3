// Package browser_test uses the panel in a real Chromium.
package browser_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/cdproto/target"
	"github.com/chromedp/chromedp"

	"github.com/recado-dev/recado/internal/testkit"
)

type M = testkit.M

func TestMain(m *testing.M) { testkit.Main(m) }

var chromium struct {
	sync.Once
	ctx context.Context //nolint:containedctx // chromedp's handle on the browser
	err error
}

func startChromium(path string) (context.Context, error) {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"),
		chromedp.Flag("test-third-party-cookie-phaseout", true))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, _ := chromedp.NewContext(allocator)
	testkit.AtExit(func() {
		_ = chromedp.Cancel(ctx) // stop kills the browser even if this fails
		stop()
	})
	return ctx, chromedp.Do(ctx)
}

// browserTab is a tab with its own cookies. Its test fails on an uncaught exception or a CSP violation.
type browserTab struct {
	t   *testing.T
	ctx context.Context //nolint:containedctx // chromedp's handle on the tab

	mu            sync.Mutex
	errorMessages []string
}

func newTab(t *testing.T) *browserTab {
	t.Helper()
	path := testkit.RequireProgram(t, "chromium")
	chromium.Do(func() { chromium.ctx, chromium.err = startChromium(path) })
	testkit.AssertNoError(t, chromium.err)
	b := &browserTab{t: t}
	ctx, closeTab := chromedp.NewContext(chromium.ctx, chromedp.WithNewBrowserContext(),
		chromedp.WithListener(b.handleEvent))
	b.ctx = ctx
	t.Cleanup(func() {
		closeTab()
		if messages := b.takeErrors(); len(messages) > 0 {
			t.Errorf("browser errors:\n%s", strings.Join(messages, "\n"))
		}
	})
	testkit.AssertNoError(t, chromedp.Do(ctx))
	b.runSteps(chromedp.EmulateViewport(1280, 800))
	return b
}

func (b *browserTab) handleEvent(event any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch event := event.(type) {
	case *runtime.EventExceptionThrown:
		exception := &chromedp.ExceptionError{ExceptionDetails: event.ExceptionDetails}
		b.errorMessages = append(b.errorMessages, exception.Error())
	case *log.EventEntryAdded:
		if event.Entry.Source == log.EntrySourceSecurity {
			b.errorMessages = append(b.errorMessages, event.Entry.Text)
		}
	}
}

func (b *browserTab) takeErrors() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	messages := b.errorMessages
	b.errorMessages = nil
	return messages
}

func tryAction[T any](b *browserTab, action chromedp.Action[T]) (T, error) {
	ctx, cancel := context.WithTimeout(b.ctx, testkit.WaitTimeout)
	defer cancel()
	return chromedp.Run(ctx, action)
}

func runAction[T any](b *browserTab, action chromedp.Action[T]) T {
	b.t.Helper()
	value, err := tryAction(b, action)
	testkit.AssertNoError(b.t, err)
	return value
}

func (b *browserTab) runSteps(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	runAction(b, chromedp.Steps(steps...))
}

func quoteJS(text string) string {
	literal, _ := json.Marshal(text) // a string always encodes
	return string(literal)
}

// waitForExpression waits for an expression to be true, across navigations.
func (b *browserTab) waitForExpression(expression string) {
	b.t.Helper()
	succeeded := false
	defer func() {
		if !succeeded {
			page, _ := tryAction(b, chromedp.Evaluate[string](`location.href + "\n" + document.body.innerText`))
			b.t.Logf("page: %.3000s", page)
		}
	}()
	testkit.WaitUntil(b.t, expression, func() bool {
		isTrue, _ := tryAction(b, chromedp.Evaluate[bool](`document.readyState === "complete" && !!(`+expression+`)`))
		return isTrue
	})
	succeeded = true
}

func (b *browserTab) navigate(url string) { b.t.Helper(); b.runSteps(chromedp.Navigate(url)) }

// signIn opens a new portal link for member.
func (b *browserTab) signIn(workspace testkit.Workspace, member string) {
	b.t.Helper()
	b.navigate(workspace.CreatePortalLink(member))
	b.waitForExpression(`location.pathname === "/panel/endpoints"`)
}

// waitForText waits until text is visible in the first element that matches selector.
func (b *browserTab) waitForText(selector, text string) {
	b.t.Helper()
	b.waitForExpression(fmt.Sprintf(`document.querySelector(%s)?.innerText.includes(%s)`,
		quoteJS(selector), quoteJS(text)))
}

func (b *browserTab) getText(selector string) string {
	b.t.Helper()
	script := fmt.Sprintf(`document.querySelector(%s).textContent`, quoteJS(selector))
	return runAction(b, chromedp.Evaluate[string](script))
}

// pressControl focuses the link or button in <main> whose text is label, presses Enter, and waits for the next page.
func (b *browserTab) pressControl(label string) {
	b.t.Helper()
	b.waitForExpression(fmt.Sprintf(`(() => {
		const control = [...document.querySelectorAll("main a, main button")].find((c) => c.innerText.trim() === %s);
		control?.focus();
		return window.left = control && control === document.activeElement;
	})()`, quoteJS(label)))
	b.runSteps(chromedp.KeyEvent("\r"))
	b.waitForExpression(`!window.left`)
}

func (b *browserTab) click(selector string) {
	b.t.Helper()
	b.runSteps(chromedp.Click(chromedp.CSS(selector)))
}

// fillField replaces a field's text by typing.
func (b *browserTab) fillField(selector, text string) {
	b.t.Helper()
	const clearAndFocus = `{ const field = document.querySelector(%s); field.value = ""; field.focus(); }`
	b.runSteps(chromedp.Evaluate[chromedp.Void](fmt.Sprintf(clearAndFocus, quoteJS(selector))), chromedp.KeyEvent(text))
}

func (b *browserTab) setColorScheme(scheme string) {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	testkit.AssertNoError(b.t, err)
}

func (b *browserTab) setTimeZone(zone string) {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: zone})
	testkit.AssertNoError(b.t, err)
}

// evaluateInFrame runs script in the page's iframe, which is cross-site and so a separate DevTools target.
func (b *browserTab) evaluateInFrame(script string) {
	b.t.Helper()
	targets, err := chromedp.Targets(b.ctx)
	testkit.AssertNoError(b.t, err)
	i := slices.IndexFunc(targets, func(info *target.Info) bool { return info.Type == "iframe" })
	if i < 0 {
		b.t.Fatal("the page has no cross-site iframe")
	}
	ctx, detach := chromedp.NewContext(b.ctx, chromedp.WithTargetID(targets[i].TargetID), chromedp.WithDetachOnCancel())
	b.t.Cleanup(detach)
	testkit.AssertNoError(b.t, chromedp.Do(ctx, chromedp.Evaluate[chromedp.Void](script)))
}

func (b *browserTab) setLanguage(language string) {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, emulation.SetUserAgentOverride,
		emulation.SetUserAgentOverrideParams{UserAgent: "Chromium", AcceptLanguage: language})
	testkit.AssertNoError(b.t, err)
}
