package operations_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/testkit"
	"github.com/recado-dev/recado/outbox"
)

const monitoringDir = "../../deploy/monitoring"

// scrapeMetrics returns the value of each series, by its name and labels in exposition format.
func scrapeMetrics(t *testing.T, admin testkit.Client) map[string]float64 {
	t.Helper()
	series := map[string]float64{}
	for line := range strings.Lines(admin.Get("/metrics").AssertStatus(http.StatusOK).Text) {
		if split := strings.LastIndexByte(line, ' '); !strings.HasPrefix(line, "#") {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[split:]), 64)
			testkit.AssertNoError(t, err)
			series[line[:split]] = value
		}
	}
	return series
}

// startWithOutbox starts a server that drains an outbox, and returns a function that inserts a row into the outbox.
func startWithOutbox(t *testing.T, db testkit.Database, flags ...string) (*testkit.App, func(event string)) {
	platform := testkit.Database{Dir: t.TempDir()}
	tables := platform.Open(t)
	testkit.Exec(t, tables, strings.Split(strings.TrimSpace(outbox.SQLite.Schema()), ";\n")...)
	app := testkit.StartApp(t, db, append(flags, "--outbox=sqlite:"+filepath.Join(platform.Dir, store.DatabaseFile))...)
	return app, func(event string) { testkit.Exec(t, tables, "INSERT INTO recado_outbox (event) VALUES ('"+event+"')") }
}

func TestMetricsReflectAttemptsAndBacklog(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		app.PutPolicy("standard", M{"delays": []string{"1h"}, "timeout": "1m"})
		app.PutPolicy("short-timeout", M{"delays": []string{"1h"}, "timeout": "100ms"})
		acme := app.CreateWorkspace("acme")
		subscribe := func(prepare func(*testkit.Receiver), fields ...M) testkit.Subscription {
			receiver := testkit.NewReceiver(t)
			prepare(receiver)
			return acme.Subscribe(receiver.URL, fields...)
		}
		blockResponses := func(r *testkit.Receiver) { r.BlockResponses() }
		subscribe(blockResponses)
		finishing := []testkit.Subscription{
			subscribe(func(*testkit.Receiver) {}),
			subscribe(func(r *testkit.Receiver) { r.RespondWith(http.StatusGone, "") }),
			subscribe(blockResponses, M{"policy": "short-timeout"}),
			subscribe(func(r *testkit.Receiver) {
				r.Handle(func(http.ResponseWriter, *http.Request, testkit.Request) { panic(http.ErrAbortHandler) })
			}),
		}
		acme.Publish()
		for _, sub := range finishing {
			sub.WaitForAttempts(1)
		}
		app.Clock.Advance(10 * time.Minute)

		series := scrapeMetrics(t, app.Client)
		for name, expected := range map[string]float64{
			`attempts_total{outcome="succeeded"}`: 1, `attempts_total{outcome="http_error"}`: 1,
			`attempts_total{outcome="network_error"}`: 1,
			"attempts_in_flight":                      1, "backlog_deliveries": 3, `http_responses_total{code="202"}`: 1,
			"subscriptions": 5, "subscriptions_paused": 1, "subscriptions_failing": 2, "subscriptions_behind": 1,
			"database_up": 1, "nodes": 1, "shards_unowned": 0, "publishing_suspended": 0,
		} {
			if actual, found := series["recado_"+name]; !found || actual != expected {
				t.Errorf("%s = %v, expected %v", name, actual, expected)
			}
		}
		for name, minimum := range map[string]float64{
			"events_accepted_total": 1, `attempts_total{outcome="timeout"}`: 1, "attempt_duration_seconds_sum": 0.1,
			"attempt_wait_seconds_count": 4, "oldest_due_delivery_seconds": 600, "storage_bytes": 100_000,
		} {
			if actual := series["recado_"+name]; actual < minimum {
				t.Errorf("%s = %v, expected at least %v", name, actual, minimum)
			}
		}
	}, "--shutdown-timeout=10ms")
}

func TestMetricCardinalityIsIndependentOfWorkspaces(t *testing.T) {
	t.Parallel()
	app, receiver := testkit.StartApp(t, testkit.NewSQLiteDatabase(t)), testkit.NewReceiver(t)
	listSeriesAfterTraffic := func(id string) []string {
		w := app.CreateWorkspace(id)
		app.PutEventType(id + ".changed")
		w.Subscribe(receiver.URL+"/"+id).WaitForDelivery(w.Publish(M{"type": id + ".changed"}), "succeeded")
		w.Get("/no-such-route/" + id).AssertStatus(http.StatusNotFound)
		return slices.Sorted(maps.Keys(scrapeMetrics(t, app.Client)))
	}
	testkit.AssertEqual(t, "series names", listSeriesAfterTraffic("first"), listSeriesAfterTraffic("second"))
}

func TestDatabaseOutageShowsInMetricsAndReadiness(t *testing.T) {
	t.Parallel()
	postgres := testkit.StartDedicatedPostgres(t)
	app := testkit.StartApp(t, testkit.Database{URL: postgres.URL()})
	app.Get("/readyz").AssertStatus(http.StatusOK)
	testkit.AssertNoError(t, postgres.Crash())
	series := scrapeMetrics(t, app.Client)
	_, hasBacklogSeries := series["recado_backlog_deliveries"]
	testkit.AssertEqual(t, "recado_database_up", series["recado_database_up"], 0)
	testkit.AssertEqual(t, "recado_backlog_deliveries is exposed", hasBacklogSeries, false)
	app.Get("/readyz").AssertError(http.StatusServiceUnavailable, "UNAVAILABLE")
	app.Get("/healthz").AssertStatus(http.StatusOK)

	testkit.AssertNoError(t, postgres.Start())
	testkit.WaitUntil(t, "recovery", func() bool {
		return app.Get("/readyz").Status == http.StatusOK && scrapeMetrics(t, app.Client)["recado_database_up"] == 1
	})
}

func TestMetricsInRulesDashboardAndManualExist(t *testing.T) {
	t.Parallel()
	app, insert := startWithOutbox(t, testkit.NewSQLiteDatabase(t))
	insert(`{"type":"nothing.known"}`)
	var exposed string
	testkit.WaitUntil(t, "the rejected row to be counted", func() bool {
		exposed = app.Get("/metrics").AssertStatus(http.StatusOK).Text
		return regexp.MustCompile(`(?m)^recado_outbox_refused_rows\{outbox=".+"\} 1$`).MatchString(exposed)
	})
	for _, file := range []string{
		monitoringDir + "/alerts.yml", monitoringDir + "/dashboard.json", "../../docs/operating.md",
	} {
		text, err := os.ReadFile(file)
		testkit.AssertNoError(t, err)
		names := regexp.MustCompile(`\b(recado|process)_[a-z_]+`).FindAllString(string(text), -1)
		if len(names) == 0 {
			t.Errorf("%s names no metric", file)
		}
		for _, name := range names {
			if !regexp.MustCompile(`(?m)^(# TYPE )?` + name + `[{ ]`).MatchString(exposed) {
				t.Errorf("%s names %s, which is not exposed", file, name)
			}
		}
	}
}

func TestPrometheusAcceptsTheMetricsRulesAndDashboard(t *testing.T) {
	t.Parallel()
	path := testkit.RequireProgram(t, "promtool")
	promtool := func(input string, args ...string) {
		cmd := exec.CommandContext(t.Context(), path, args...)
		cmd.Stdin = strings.NewReader(input)
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("promtool %s: %v\n%s", args, err, output)
		}
	}
	app, _ := startWithOutbox(t, testkit.NewSQLiteDatabase(t))
	promtool(app.Get("/metrics").Text, "check", "metrics")
	promtool("", "check", "config", "--syntax-only", monitoringDir+"/prometheus.yml")
	promtool("", "test", "rules", "testdata/alerts.yml")

	text, err := os.ReadFile(monitoringDir + "/dashboard.json")
	testkit.AssertNoError(t, err)
	var rules []M
	for _, panel := range testkit.ParseJSON(t, text).GetList("panels") {
		for _, target := range panel.GetList("targets") {
			expression := strings.ReplaceAll(target.GetString("expr"), "$__rate_interval", "1m")
			rules = append(rules, M{"record": fmt.Sprintf("query_%d", len(rules)), "expr": expression})
		}
	}
	text, err = json.Marshal(M{"groups": []M{{"name": "dashboard", "rules": rules}}})
	testkit.AssertNoError(t, err)
	file := filepath.Join(t.TempDir(), "queries.yml")
	testkit.AssertNoError(t, os.WriteFile(file, text, 0o600))
	promtool("", "check", "rules", file)
}

func TestMetricsOmitDisabledSubscriptionsAndCountALargeAttemptOnce(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		app.PutPolicy("standard", M{"delays": []string{"1h"}, "timeout": "1m"})
		acme, failing, blocking := app.CreateWorkspace("acme"), testkit.NewReceiver(t), testkit.NewReceiver(t)
		failing.RespondWith(http.StatusInternalServerError, "")
		blocking.BlockResponses()
		disabled := []testkit.Subscription{acme.Subscribe(failing.URL), acme.Subscribe(newGoneReceiver(t).URL)}
		acme.Subscribe(blocking.URL)
		acme.Publish(M{"data": M{"text": strings.Repeat("a", 200_000)}})
		for _, sub := range disabled {
			sub.WaitForAttempts(1)
			sub.Update(M{"enabled": false})
		}
		blocking.WaitForRequests(1)

		series := scrapeMetrics(t, app.Client)
		for name, expected := range map[string]float64{
			"subscriptions": 3, "subscriptions_failing": 0, "subscriptions_paused": 0, "attempts_in_flight": 1,
		} {
			testkit.AssertEqual(t, name, series["recado_"+name], expected)
		}
	})
}
