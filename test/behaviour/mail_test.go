package behaviour_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/recado-dev/recado/internal/server"
	"github.com/recado-dev/recado/internal/testkit"
)

func assertMailContains(t testing.TB, mail testkit.Mail, substrings ...string) {
	t.Helper()
	for _, substring := range substrings {
		if !strings.Contains(mail.Body, substring) {
			t.Fatalf("no %q in the mail:\n%s", substring, mail.Body)
		}
	}
}

func waitForLogCount(app *testkit.App, substring string, count int) {
	app.T.Helper()
	testkit.WaitUntil(app.T, fmt.Sprintf("%q in the log", substring), func() bool {
		return strings.Count(app.Log.String(), substring) >= count
	})
}

func TestMailIsLocalizedAndContainsNoSecret(t *testing.T) {
	testkit.RunOnBothDatabases(t, func(t *testing.T, db testkit.Database) {
		smtp := testkit.NewMailServer(t, testkit.StartTLS)
		receiver := testkit.NewReceiver(t)
		app := testkit.StartApp(t, db,
			append(smtp.Flags(), "--brand=Example Pay", "--public-url=https://hooks.example.com")...)
		acme := app.CreateWorkspace("acme", M{"name": "Panadería"})
		acme.WithMember("owner", buildMemberWithEmail("owner", "owner@example.com", "en"))
		acme.WithMember("admin", buildMemberWithEmail("admin", "admin@example.com", "es"))
		acme.WithMember("plain", buildMemberWithEmail("member", "plain@example.com", "en"))
		acme.WithMember("unreachable", M{"role": "admin"})
		app.PutPolicy("strict", M{"pause_after_failed_attempts": 1})
		receiver.RespondWith(http.StatusServiceUnavailable, "hidden-response")
		secretURL := addUserInfo(receiver.URL, "hidden-user:hidden-password") + "/hidden-path?key=hidden-query"
		sub := acme.Subscribe(secretURL, M{
			"policy": "strict", "description": "ERP\r\n\r\nBcc: <b>{{.}}", "headers": M{"X-Token": "hidden-header"},
		})
		acme.Publish(M{"data": M{"name": "hidden-data"}})
		since := parseTimestamp(t, sub.WaitForField("paused_reason", "consecutive_failures"), "data.failing_since").
			Format("2006-01-02 15:04 UTC")

		english, spanish := smtp.WaitForMails("owner@example.com", 1)[0], smtp.WaitForMails("admin@example.com", 1)[0]
		testkit.AssertEqual(t, "subject", english.Subject, "[Example Pay] Webhook paused: "+receiver.URL)
		testkit.AssertEqual(t, "subject", spanish.Subject, "[Example Pay] Webhook en pausa: "+receiver.URL)
		assertMailContains(t, english, "Last error: The endpoint answered 503.", "resume it, and then recover")
		assertMailContains(t, spanish, "Último error: El endpoint respondió 503.", "reanúdalo y después recupera")
		waitForNotificationQueueDrain(t, db.Open(t))
		testkit.AssertEqual(t, "mails", len(smtp.Mails()), 2)
		for _, mail := range smtp.Mails() {
			assertMailContains(t, mail, receiver.URL, "ERP Bcc: <b>{{.}}", since, "Panadería",
				"https://hooks.example.com/panel/endpoints/"+sub.ID)
			testkit.AssertEqual(t, "encrypted", mail.Encrypted, true)
			testkit.AssertEqual(t, "sender", mail.Header.Get("From"), `"Example Pay" <webhooks@example.com>`)
			testkit.AssertEqual(t, "Auto-Submitted", mail.Header.Get("Auto-Submitted"), "auto-generated")
			if mailText := fmt.Sprint(mail); strings.Contains(mailText, "hidden") || strings.Contains(mailText, "whsec_") {
				t.Fatalf("a secret is in %s", mailText)
			}
		}
	})
}

// startWithPendingMail starts a server with flags, and pauses a subscription so that it has one mail to send.
func startWithPendingMail(t *testing.T, flags ...string) *testkit.App {
	t.Helper()
	app := testkit.StartApp(t, testkit.NewSQLiteDatabase(t), flags...)
	acme := app.CreateWorkspace("acme")
	acme.WithMember("owner", buildMemberWithEmail("owner", "owner@example.com", "en"))
	createPausedSubscription(acme)
	return app
}

func TestMailSurvivesARestartAndAWrongPassword(t *testing.T) {
	testkit.RunOnBothDatabases(t, func(t *testing.T, db testkit.Database) {
		smtp := testkit.NewMailServer(t, testkit.StartTLS)
		wrongPasswordURL, err := url.Parse(smtp.URL)
		testkit.AssertNoError(t, err)
		wrongPasswordURL.User = url.UserPassword(testkit.MailUser, "wrong-password")
		app := testkit.StartApp(t, db, append(smtp.Flags(), "--smtp-url="+wrongPasswordURL.String())...)
		acme := app.CreateWorkspace("acme")
		for _, id := range []string{"owner", "deactivated"} {
			acme.WithMember(id, buildMemberWithEmail("owner", id+"@example.com", "en"))
		}
		createPausedSubscription(acme)
		waitForLogCount(app, "mail delivery failed; retrying", 2)
		acme.WithMember("owner", M{"email": "corrected@example.com"})
		acme.WithMember("deactivated", M{"active": false})
		app.Stop()
		testkit.AssertEqual(t, "password is logged", strings.Contains(app.Log.String(), "wrong-password"), false)

		app.Clock.Advance(time.Minute)
		testkit.StartAppWithEnvironment(t, db, server.Environment{Clock: app.Clock}, smtp.Flags()...)
		smtp.WaitForMails("corrected@example.com", 1)
		waitForNotificationQueueDrain(t, db.Open(t))
		testkit.AssertEqual(t, "mails", len(smtp.Mails()), 1)
	})
}

func TestMailToRejectedRecipientIsRetriedWithBackoffAndBlocksNoOther(t *testing.T) {
	testkit.RunOnBothDatabases(t, func(t *testing.T, db testkit.Database) {
		smtp := testkit.NewMailServer(t, testkit.StartTLS)
		smtp.Reject("a-unknown@example.com", 550, 5, 1, 1)
		smtp.Reject("b-busy@example.com", 451)
		smtp.Reject("c-relay@example.com", 550, 5, 7, 1)
		app := testkit.StartApp(t, db, smtp.Flags()...)
		acme := app.CreateWorkspace("acme")
		sqlDB := db.Open(t)
		for _, id := range []string{"a-unknown", "b-busy", "c-relay", "d-fine"} {
			acme.WithMember(id, buildMemberWithEmail("admin", id+"@example.com", "en"))
		}
		earliest := app.Clock.Now()
		createPausedSubscription(acme)
		smtp.WaitForMails("d-fine@example.com", 1)

		for i, backoff := range []time.Duration{time.Minute, 2 * time.Minute, 4 * time.Minute} {
			waitForLogCount(app, "mail delivery failed; retrying", 2*(i+1))
			early := testkit.QueryCount(t, sqlDB, `SELECT count(*) FROM notifications WHERE mail_due_at < $1`,
				earliest.Add(backoff))
			testkit.AssertEqual(t, "mails due too soon", early, 0)
			if i == 2 {
				smtp.Reject("b-busy@example.com", 0)
				testkit.Exec(t, sqlDB, `UPDATE notifications SET mail_attempts = 74 WHERE member_id = 'c-relay'`)
			}
			earliest = app.Clock.Now().Add(backoff)
			app.Clock.Advance(backoff)
		}
		waitForNotificationQueueDrain(t, sqlDB)
		for id, expected := range map[string]int{"a-unknown": 1, "b-busy": 4, "c-relay": 4} {
			testkit.AssertEqual(t, "RCPT commands for "+id, smtp.CountRecipientAttempts(id+"@example.com"), expected)
		}
		testkit.AssertEqual(t, "mails", len(smtp.Mails()), 2)
		waitForLogCount(app, "mail delivery failed permanently", 2)
	})
}

func TestMailIsDroppedOnlyIfTheMailboxDoesNotExist(t *testing.T) {
	t.Parallel()
	replies := []struct {
		code      int
		text      string
		isRetried bool
	}{
		{550, "relay not permitted", true},
		{550, "Sender verify failed: unknown user", true},
		{550, "5.1.1.20 is not allowed to relay", true},
		{550, "5.1.0 Sender address rejected: User unknown", true},
		{553, "5.1.8 Domain of sender address does not exist", true},
		{552, "5.2.2 Mailbox full", true},
		{554, "Client host blocked", true},
		{450, "4.1.1 Unverified address", true},
		{550, "5.1.1 User unknown", false},
		{550, "5.1.10 Recipient not found", false},
	}
	smtp := testkit.NewMailServer(t, testkit.StartTLS)
	app := testkit.StartApp(t, testkit.NewSQLiteDatabase(t), smtp.Flags()...)
	acme := app.CreateWorkspace("acme")
	getAddress := func(index int) string { return fmt.Sprintf("m%d@example.com", index) }
	for i, reply := range replies {
		smtp.RejectWithText(getAddress(i), reply.code, reply.text)
		acme.WithMember(fmt.Sprint("m", i), buildMemberWithEmail("admin", getAddress(i), "en"))
	}
	createPausedSubscription(acme)
	waitForLogCount(app, `msg="mail delivery failed`, len(replies))
	for i := range replies {
		smtp.Reject(getAddress(i), 0)
	}
	app.Clock.Advance(time.Minute)
	waitForNotificationQueueDrain(t, app.Database.Open(t))
	for i, reply := range replies {
		if isRetried := smtp.CountRecipientAttempts(getAddress(i)) == 2; isRetried != reply.isRetried {
			t.Errorf("%d %s: retried = %v, expected %v", reply.code, reply.text, isRetried, reply.isRetried)
		}
	}
}

func TestMailIsSentOnceInTwoNodeCluster(t *testing.T) {
	t.Parallel()
	db := testkit.NewPostgresDatabase(t)
	smtp := testkit.NewMailServer(t, testkit.StartTLS)
	first, second := testkit.StartApp(t, db, smtp.Flags()...), testkit.StartApp(t, db, smtp.Flags()...)
	acme := first.CreateWorkspace("acme").OnNode(second.Platform)
	sqlDB := db.Open(t)
	acme.WithMember("owner", buildMemberWithEmail("owner", "owner@example.com", "en"))
	sub := createPausedSubscription(acme)
	waitForNotificationQueueDrain(t, sqlDB)
	testkit.AssertEqual(t, "mails", len(smtp.Mails()), 1)

	first.Stop() // it was the notification leader
	sub.Post(sub.Path+"/resume", nil).AssertStatus(http.StatusOK)
	acme.Publish()
	smtp.WaitForMails("owner@example.com", 2)
	waitForNotificationQueueDrain(t, sqlDB)
	testkit.AssertEqual(t, "mails", len(smtp.Mails()), 2)
}
