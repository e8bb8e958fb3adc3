package cli_test

import (
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/recado-dev/recado/internal/testkit"
	"github.com/recado-dev/recado/verify"
)

func TestListenSendsSameRequestAsServer(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme")
		app.PutEventType("contact.updated", M{"changes": []string{"z", "a"}, "resource_url": "https://example.com/{id}"})
		acme.Publish() // published before listen starts, so not forwarded
		for _, format := range []string{"notice", "object"} {
			subscribedReceiver, localReceiver := testkit.NewReceiver(t), testkit.NewReceiver(t)
			acme.Subscribe(subscribedReceiver.URL, M{"format": format})
			listener := newCustomerShell(t, acme).
				start("listen --format", format, "--forward", strings.TrimPrefix(localReceiver.URL, "http://")+"/hooks?a=1")
			secret := listener.waitForStdout(`secret: (whsec_\w{64})$`)
			localReceiver.RespondWith(http.StatusTeapot, "no\x1b[2J")
			app.Post("/admin/v1/events", `{"workspace_id":"acme","type":"contact.updated","resource":{"id":"c<1>"},
				"data":`+exactData+`,
				"changes":{"z":{"to":1.10,"from":null},"a":{"from":"<","to":"ñ"}},
				"author":{"kind":"member","id":"m1","name":"Ñ","via":{"kind":"connected_app"}}}`).AssertStatus(http.StatusAccepted)

			expected, actual := subscribedReceiver.WaitForRequest(1), localReceiver.WaitForRequest(1)
			testkit.AssertEqual(t, "body", actual.Text, expected.Text)
			testkit.AssertEqual(t, "URI", actual.URI, "/hooks?a=1")
			for name := range expected.Header {
				testkit.AssertEqual(t, "has "+name, actual.Header.Get(name) != "", true)
			}
			_, err := verify.New(secret).Verify(actual.Header, []byte(actual.Text))
			testkit.AssertNoError(t, err)
			listener.waitForStdout(` 418 +\d+ ms  ` + actual.GetString("id") + `  contact.updated  no\\x1b\[2J$`)
			listener.interrupt().assertExitCode(0)
		}
	}, "--brand=Acme Cloud")
}

func TestListenMissesNothingWhileEitherSideIsDown(t *testing.T) {
	testkit.RunOnBothDatabases(t, func(t *testing.T, db testkit.Database) {
		app := testkit.StartApp(t, db)
		acme := app.CreateWorkspace("acme").WithKey(M{"scopes": []string{"events:read"}})
		port, err := testkit.FindFreePort()
		testkit.AssertNoError(t, err)
		address := fmt.Sprintf("127.0.0.1:%d", port)
		sh := newCustomerShell(t, acme).withEnv("RECADO_FORWARD=" + address)
		listener := sh.start("listen")
		secret := listener.waitForStdout(`whsec_\w+`)
		ids := acme.PublishMany(3, nil)
		listener.waitForStderr("events wait until your receiver is up")

		localReceiver := testkit.NewUnstartedReceiver(t)
		localReceiver.Listener.Close()
		localReceiver.Listener, err = new(net.ListenConfig).Listen(t.Context(), "tcp", address)
		testkit.AssertNoError(t, err)
		localReceiver.Start()
		listener.waitForStdout(ids[2] + ".*without data: missing_scope")

		app.Stop()
		listener.waitForStderr("retrying")
		otherNode := testkit.StartApp(t, db)
		ids = append(ids, acme.OnNode(otherNode.Platform).Publish())
		otherNode.Stop()
		testkit.StartApp(t, db, "--listen="+strings.TrimPrefix(app.URL, "http://"))
		listener.waitForStdout(ids[3])
		cursor := listener.interrupt().assertExitCode(0).waitForStderr(`--cursor (\S+)`)

		ids = append(ids, acme.Publish())
		resumed := sh.start("listen --json --cursor", cursor)
		resumed.waitForStdout(`\A{"secret":"` + secret + `"}\n{.*` + ids[4] + `.*"status_code":200`)
		for i, request := range localReceiver.Requests() {
			request.AssertEqual("id", ids[i])
		}
		app.Delete(acme.AdminPath + "/keys/" + acme.KeyID).AssertStatus(http.StatusNoContent)
		resumed.assertExitCode(1)
	})
}
