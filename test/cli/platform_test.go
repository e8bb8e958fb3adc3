package cli_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/recado-dev/recado/internal/testkit"
)

const catalog = `event_types:
  lead.won:
    description: Won.
    sample: {value: 1.10, id: 9007199254740993, day: 2026-09-22}
policies:
  slow:
    delays: [1m, 1h]
`

func TestCatalogApplyAndList(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		sh := newPlatformShell(t, app)
		sh.writeFile("catalog.yaml", catalog)
		sh.run("catalog apply catalog.yaml --dry-run").waitForStdout(`^\+ event type lead.won\n\+ policy slow$`)
		app.Get("/admin/v1/event-types/lead.won").AssertStatus(http.StatusNotFound)
		sh.run("catalog apply catalog.yaml").waitForStderr("Applied 2 changes")
		sh.run("catalog apply catalog.yaml").waitForStderr("Nothing to change")
		sh.run("catalog list --json").waitForStdout(`"sample":{"value":1.10,"id":9007199254740993,"day":"2026-09-22"}`)
		sh.run("catalog policies").waitForStdout(`^slow +10s +1m, 1h`)

		sh.writeFile("catalog.yaml", strings.Replace(catalog, "1h]", "2h]", 1))
		sh.run("catalog apply catalog.yaml --dry-run").
			waitForStdout(`~ policy slow\n +- delays: \["1m","1h"\]\n +\+ delays: \["1m","2h"\]`)
	})
}

func TestCatalogErrorsIncludeLineNumberInEveryCommand(t *testing.T) {
	t.Parallel()
	sh := newPlatformShell(t, testkit.StartApp(t, testkit.NewSQLiteDatabase(t)))
	sh.writeFile("good.yaml", catalog)
	sh.run("catalog check good.yaml").waitForStdout("valid: 1 event type, 1 policy")
	for text, expected := range map[string]string{
		catalog + "    jitter: 7\n":               `bad.yaml:8: policies.slow.jitter: Must be between 0 and 1`,
		"event_types:\n  a.b:\n  Lead.Won:\n":     `bad.yaml:3: event_types.Lead.Won.name: Must be dot-separated`,
		"event_types:\n  a.b:\n  webhook.test:\n": `bad.yaml:3: .*built in`,

		"event_types:\n  a.b:\n    data_schema: {type: obj}\n": `bad.yaml:3: .*Invalid JSON Schema`,
	} {
		sh.writeFile("bad.yaml", text)
		for _, line := range []string{"catalog check", "catalog apply", "serve --listen=127.0.0.1:0 --catalog"} {
			sh.start(line, "bad.yaml").assertExitCode(1).waitForStderr(expected)
		}
	}
}

func TestServeAppliesItsCatalogAndLogsChanges(t *testing.T) {
	testkit.RunOnBothDatabases(t, func(t *testing.T, db testkit.Database) {
		sh := newShell(t)
		flag := "--catalog=" + filepath.Join(sh.dir, "catalog.yaml")
		sh.writeFile("catalog.yaml", catalog)
		testkit.StartApp(t, db, flag).Stop()
		sh.writeFile("catalog.yaml", strings.Replace(catalog, "    description: Won.\n", "", 1))
		app := testkit.StartApp(t, db, flag)
		app.Get("/admin/v1/event-types/lead.won").AssertEqual("data.description", nil).
			AssertEqual("data.sample.value", json.Number("1.10"))
		testkit.AssertEqual(t, "logged", strings.Contains(app.Log.String(), "name=lead.won fields=[description]"), true)
	})
}

func TestWorkspaceMemberAndKeyCommands(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		sh := newPlatformShell(t, app).withEnv("RECADO_NAME=stray", "RECADO_YES=true", "RECADO_VERSION=1.2",
			"RECADO_JSON=true")
		sh.runJSON("workspace set acme --plan pro --sandbox --allow-networks 10.0.0.0/8").AssertEqual("name", nil).
			AssertEqual("livemode", false)
		sh.runJSON("workspace set acme --name Acme --plan=").AssertEqual("plan", nil).
			AssertEqual("allow_networks.0", "10.0.0.0/8")
		sh.runJSON("workspace set acme --allow-networks=").AssertEqual("allow_networks", []string{}).
			AssertEqual("name", "Acme")
		sh.run("workspace list").waitForStdout(`^acme +Acme +false +-`)
		sh.run("workspace show acme").waitForStdout(`^max_subscriptions +100$`)

		sh.runJSON("member set acme m1 --role owner --restricted-visibility --scopes", "webhooks:write, a:read",
			"--scopes=b:read").AssertEqual("scopes", []string{"webhooks:write", "a:read", "b:read"})
		sh.runJSON("member set acme m1 --email owner@example.com").AssertEqual("restricted_visibility", true).
			AssertEqual("scopes.2", "b:read")
		sh.run("panel-link acme m1").waitForStdout("^" + app.URL + `/panel/\S+$`)
		sh.run("member set acme m1 --no-active")
		sh.runJSON("member show acme m1").AssertEqual("active", false)
		sh.run("member delete acme m1")
		testkit.AssertEqual(t, "members", sh.run("member list acme --json").stdout.String(), "")

		key := sh.runJSON("key create acme --scopes webhooks:read --expires 2099-01-02").
			AssertEqual("expires_at", "2099-01-02T00:00:00.000Z")
		sh.writeFile("key", "\uFEFF"+key.GetString("token")+"\r\n")
		customer := sh.withEnv("RECADO_KEY_FILE=key")
		customer.run("subscription list")
		sh.run("key list acme").waitForStdout("^" + key.GetString("id"))
		sh.runJSON("key revoke acme", key.GetString("id")).AssertEqual("deleted", true)
		customer.start("subscription list").assertExitCode(1).waitForStderr("RECADO_KEY")

		sh.runJSON("workspace erase acme contact c1 --yes").AssertEqual("events", 0)
		sh.start("workspace delete acme").assertExitCode(2).waitForStderr("add --yes")
		sh.run("workspace delete acme --yes")
		sh.start("workspace list --url", app.URL+"/admin/v1").assertExitCode(1).waitForStderr("address alone")
		sh.start("workspace show acme").assertExitCode(1).waitForStderr("not found")
	})
}

func TestErrorOutputIsOneLineWithHintAndExitCode(t *testing.T) {
	t.Parallel()
	port, err := testkit.FindFreePort()
	testkit.AssertNoError(t, err)
	otherServer := testkit.NewReceiver(t)
	sh := newShell(t).withEnv(fmt.Sprintf("RECADO_URL=http://127.0.0.1:%d", port), "RECADO_RETRIES=0")
	for _, test := range []struct {
		line     string
		exitCode int
		pattern  string
	}{
		{"workspace lsit", 2, `did you mean.*"list".* \(see recado workspace --help\)`},
		{"workspace list", 2, "set RECADO_ADMIN_KEY"},
		{"workspace list --admin-key k", 3, `refused.*is it running\?`},
		{"workspace list --admin-key k --url example", 2, "URL must be like"},
		{"workspace list --admin-key k --url " + otherServer.URL, 1, "not a Recado API response.*check --url"},
		{"subscription list --admin-key k --workspace acme", 2, "give both"},
		{"subscription update s --key k --url " + otherServer.URL, 2, "--endpoint sets the URL"},
		{"recover s --key k --since 01/02/2026", 2, "expected a duration"},
		{"publish a.b --admin-key k --workspace w --data {a}", 1, "--data: .*Invalid JSON"},
		{"catalog check missing.yaml", 1, "missing.yaml"},
	} {
		failed := sh.start(test.line).assertExitCode(test.exitCode)
		failed.waitForStderr(`\Arecado: .*` + test.pattern + `.*\n\z`)
		testkit.AssertEqual(t, "standard output", failed.stdout.String(), "")
	}
	sh.run("--version").waitForStdout(`^recado \S+ ` + runtime.GOOS + "/" + runtime.GOARCH + "$")
	sh.run("").waitForStdout("recado demo")
}
