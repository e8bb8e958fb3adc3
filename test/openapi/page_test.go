package openapi_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/recado-dev/recado/internal/testkit"
)

func TestOperationsHaveDeclaredTagsAndDescribedParameters(t *testing.T) {
	d := readDocument(t, testkit.StartApp(t, testkit.NewSQLiteDatabase(t)))
	for _, op := range d.listOperations() {
		if len(op.Tags) != 1 || !slices.Contains(d.Tags, struct{ Name string }{op.Tags[0]}) {
			t.Errorf("%s: tags = %q, expected one declared tag", op.OperationID, op.Tags)
		}
		for _, parameter := range op.Parameters {
			if parameter.Description == "" {
				t.Errorf("%s: parameter %s has no description", op.OperationID, parameter.Name)
			}
		}
	}
}

// Set RECADO_SCREENSHOTS to a directory to save a screenshot of the page.
func TestDocsPageListsFiltersAndSendsRequests(t *testing.T) {
	app := testkit.StartApp(t, testkit.NewSQLiteDatabase(t))
	d := readDocument(t, app)
	tab := openBrowserTab(t, app.URL)
	runAction(tab, chromedp.Navigate(app.URL+"/docs"))

	var operationIDs []string
	for _, op := range d.listOperations() {
		operationIDs = append(operationIDs, op.OperationID)
	}
	tab.waitForOperations(operationIDs...)
	tab.saveScreenshot("docs")

	// "althz" is a part of the path only, not of the tag, the id or the summary.
	runAction(tab, chromedp.SendKeys(chromedp.CSS(".operation-filter-input"), "althz"))
	tab.waitForOperations("getHealth")

	const healthOperation = "#operations-Operations-getHealth "
	for _, button := range []string{".opblock-summary-control", ".try-out__btn", ".execute"} {
		runAction(tab, chromedp.Click(chromedp.CSS(healthOperation+button)))
	}
	statusCell := chromedp.CSS(healthOperation + ".live-responses-table tbody .response-col_status")
	testkit.AssertEqual(t, "displayed status", runAction(tab, chromedp.Text(statusCell)), "200")
	tab.saveScreenshot("docs-try-it-out")
}

// browserTab fails its test on an uncaught exception, a CSP violation or a request to another origin.
type browserTab struct {
	t      *testing.T
	ctx    context.Context //nolint:containedctx // chromedp's handle on the tab
	origin string

	mu            sync.Mutex
	errorMessages []string
}

// openBrowserTab starts a Chromium that can reach only loopback. The default options disable background networking.
func openBrowserTab(t *testing.T, origin string) *browserTab {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(testkit.RequireProgram(t, "chromium")),
		chromedp.DisableGPU, chromedp.WindowSize(1280, 1200), chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	// t.Context is canceled before the cleanup, which would prevent a graceful shutdown.
	allocator, stop := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), options...)
	tab := &browserTab{t: t, origin: origin}
	tab.ctx, _ = chromedp.NewContext(allocator, chromedp.WithListener(tab.handleEvent))
	t.Cleanup(func() {
		_ = chromedp.Cancel(tab.ctx) // stop kills the browser even if this fails
		stop()
		tab.mu.Lock()
		defer tab.mu.Unlock()
		if len(tab.errorMessages) > 0 {
			t.Errorf("browser errors:\n%s", strings.Join(tab.errorMessages, "\n"))
		}
	})
	testkit.AssertNoError(t, chromedp.Do(tab.ctx))
	return tab
}

func (tab *browserTab) handleEvent(event any) {
	tab.mu.Lock()
	defer tab.mu.Unlock()
	switch event := event.(type) {
	case *runtime.EventExceptionThrown:
		exception := &chromedp.ExceptionError{ExceptionDetails: event.ExceptionDetails}
		tab.errorMessages = append(tab.errorMessages, exception.Error())
	case *log.EventEntryAdded:
		if event.Entry.Source == log.EntrySourceSecurity {
			tab.errorMessages = append(tab.errorMessages, event.Entry.Text)
		}
	case *network.EventRequestWillBeSent:
		if url := event.Request.URL; !strings.HasPrefix(url, tab.origin+"/") && !strings.HasPrefix(url, "data:") {
			tab.errorMessages = append(tab.errorMessages, "request to another origin: "+url)
		}
	}
}

func runAction[T any](tab *browserTab, action chromedp.Action[T]) T {
	tab.t.Helper()
	ctx, cancel := context.WithTimeout(tab.ctx, testkit.WaitTimeout)
	defer cancel()
	value, err := chromedp.Run(ctx, action)
	testkit.AssertNoError(tab.t, err)
	return value
}

// waitForOperations waits until the page lists exactly these operations, apart from the webhooks. The ids are sorted.
func (tab *browserTab) waitForOperations(expectedIDs ...string) {
	tab.t.Helper()
	const script = `[...document.querySelectorAll(".opblock:not(.webhooks *)")].map(({id}) => id.split("-").pop()).sort()`
	testkit.WaitUntil(tab.t, fmt.Sprint("the page to list ", expectedIDs), func() bool {
		return slices.Equal(runAction(tab, chromedp.Evaluate[[]string](script)), expectedIDs)
	})
}

func (tab *browserTab) saveScreenshot(name string) {
	tab.t.Helper()
	if directory := os.Getenv("RECADO_SCREENSHOTS"); directory != "" {
		image := runAction(tab, chromedp.CaptureScreenshot())
		testkit.AssertNoError(tab.t, os.WriteFile(filepath.Join(directory, name+".png"), image, 0o600))
	}
}
