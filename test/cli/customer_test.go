package cli_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/recado-dev/recado/internal/testkit"
)

func TestSubscriptionCommandsFromFailureToRecovery(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		app.PutPolicy("once", M{"delays": []string{}, "pause_after_failed_deliveries": 1})
		acme, receiver := app.CreateWorkspace("acme"), testkit.NewReceiver(t)
		sh := newCustomerShell(t, acme)
		id := sh.runJSON("subscription create --events contact.* --include-data --policy once --rate-limit 50", receiver.URL,
			"--header", "X-Team: a, b").GetString("id")
		sh.runJSON("subscription update --rate-limit 0 --description Mine", id).AssertEqual("rate_limit", nil).
			AssertEqual("url", receiver.URL).AssertEqual("include_data", true)
		follower := sh.start("log --follow", id)
		follower.waitForStdout("^ID ")

		receiver.RespondWith(http.StatusInternalServerError, "down\x1b]0;title\a\r\nagain")
		failedEventID := acme.Publish()
		attemptID := follower.waitForStdout(`^(\d+) .* 500 .*` + failedEventID +
			`  contact.created  down\\x1b]0;title\\a again$`)
		testkit.AssertEqual(t, "header", receiver.WaitForRequest(1).Header.Get("X-Team"), "a, b")
		sh.run("subscription list").waitForStdout("^" + id + " +paused +500")
		skippedEventID := acme.Publish()
		sh.run("explain", id, skippedEventID).waitForStdout("^skipped: ")
		sh.start("recover --since 1h", id).assertExitCode(1).waitForStderr("paused")

		receiver.RespondWith(http.StatusOK, "")
		sh.run("redeliver", id, attemptID).waitForStdout(failedEventID)
		follower.waitForStdout(" 200 .*" + failedEventID)
		sh.runJSON("subscription resume", id).AssertEqual("paused_at", nil)
		sh.run("recover --since 1h", id).waitForStdout("Queued 1 delivery")
		follower.waitForStdout(" 200 .*" + skippedEventID)
		follower.waitForStdout(" 200 .*" + sh.runJSON("subscription test", id).GetString("event_id"))
		follower.interrupt().assertExitCode(0)
		testkit.AssertEqual(t, "lines followed", strings.Count(follower.stdout.String(), "\n"), 5)
		sh.runJSON("log --status failed", id).AssertEqual("id", json.Number(attemptID)).
			AssertEqual("request_payload.id", failedEventID)
		sh.runJSON("log -n 1", id).AssertEqual("event", "webhook.test")

		sh.run("subscription rotate-secret --overlap 1h", id).waitForStdout(`^secret +whsec_\w{64}$`)
		sh.runJSON("subscription end-rotation", id).AssertEqual("rotation_ends_at", nil)
		acme.WithMember("m1", M{"scopes": []string{"*"}})
		newPlatformShell(t, app).runJSON("subscription claim --workspace acme --as member:m1", id).
			AssertEqual("owner_id", "m1")
		sh.runJSON("subscription update --header=", id).AssertEqual("headers", M{})
		sh.run("subscription delete --yes", id)
		sh.start("subscription show", id).assertExitCode(1)
	})
}

func TestVerifyDiagnosesMismatch(t *testing.T) {
	t.Parallel()
	acme, receiver := testkit.StartApp(t, testkit.NewSQLiteDatabase(t)).CreateWorkspace("acme"), testkit.NewReceiver(t)
	secret := acme.Subscribe(receiver.URL).Secret
	acme.Publish()
	request := receiver.WaitForRequest(1)
	body, signature := request.Text, request.Header.Get("X-Webhook-Signature")

	sh := newShell(t).withEnv("RECADO_SECRET=" + secret)
	sh.writeFile("body.json", body)
	sh.runJSON("verify body.json --signature", "X-Webhook-Signature: "+signature).AssertEqual("valid", true)
	sh.start("verify body.json --signature", request.Header.Get("Webhook-Signature")).assertExitCode(1).
		waitForStderr("malformed.*X-Webhook-Signature")
	for _, test := range []struct{ body, secret, reason string }{
		{body + "\r\n", secret, "final newline"},
		{strings.ReplaceAll(body, `,"`, ",\n  \""), secret, "reformatted"},
		{body, `"` + secret + `"`, "quotes"},
		{body, strings.TrimPrefix(secret, "whsec_"), "lacks its whsec_ prefix"},
		{body, secret[:9], "secret is truncated"},
		{strings.Replace(body, "Example", "Changed", 1), secret, "no signature matches"},
	} {
		sh.withStdin(strings.NewReader(test.body)).start("verify --json --signature", signature, "--secret", test.secret).
			assertExitCode(1).waitForStdout(`"valid":false,"reason":".*` + test.reason)
	}
}

func TestResumeWithRecoverSendsSkippedDeliveries(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme, receiver := app.CreateWorkspace("acme"), testkit.NewReceiver(t)
		receiver.RespondWith(http.StatusGone, "")
		subscription := acme.Subscribe(receiver.URL)
		id := acme.Publish()
		sh := newCustomerShell(t, acme)
		subscription.WaitForField("paused_reason", "gone")
		sh.runJSON("subscription list").AssertEqual("undelivered_count", 1)
		receiver.RespondWith(http.StatusOK, "")
		sh.runJSON("subscription resume --recover", subscription.ID).AssertEqual("paused_at", nil).
			AssertEqual("undelivered_count", 0)
		subscription.WaitForDelivery(id, "succeeded")
	})
}
