package behaviour_test

import (
	"net"
	"strings"
	"testing"

	"github.com/recado-dev/recado/internal/server"
	"github.com/recado-dev/recado/internal/testkit"
)

func TestMailUsesImplicitTLSOrPlaintextOnLoopback(t *testing.T) {
	t.Parallel()
	for security, encrypted := range map[testkit.MailSecurity]bool{testkit.ImplicitTLS: true, testkit.NoTLS: false} {
		smtp := testkit.NewMailServer(t, security)
		startWithPendingMail(t, smtp.Flags()...)
		testkit.AssertEqual(t, "encrypted", smtp.WaitForMails("owner@example.com", 1)[0].Encrypted, encrypted)
	}
}

func TestMailPasswordIsSentOnlyToTrustedServer(t *testing.T) {
	t.Parallel()
	assertPasswordNotSent := func(t *testing.T, smtp *testkit.MailServer, reason string) {
		app := startWithPendingMail(t, "--smtp-url="+smtp.URL, "--mail-from=webhooks@example.com")
		waitForLogCount(app, reason, 1)
		testkit.AssertEqual(t, "logins", smtp.LoginCount(), 0)
	}
	t.Run("unknown certificate", func(t *testing.T) {
		assertPasswordNotSent(t, testkit.NewMailServer(t, testkit.StartTLS), "x509")
		assertPasswordNotSent(t, testkit.NewMailServer(t, testkit.ImplicitTLS), "x509")
	})
	t.Run("no TLS on another host", func(t *testing.T) {
		listener, err := net.Listen("tcp", "127.0.0.2:0") // not among the three host names treated as local
		if err != nil {
			testkit.SkipUnavailable(t, "127.0.0.2 is not configured")
		}
		assertPasswordNotSent(t, testkit.ServeMail(t, listener, testkit.NoTLS), "does not support STARTTLS")
	})
}

func TestMailDomainsAreIDNAEncoded(t *testing.T) {
	t.Parallel()
	smtp := testkit.NewMailServer(t, testkit.StartTLS)
	acme := testkit.StartApp(t, testkit.NewSQLiteDatabase(t),
		append(smtp.Flags(), "--mail-from=webhooks@Panadería.example")...).
		CreateWorkspace("acme")
	acme.WithMember("owner", buildMemberWithEmail("owner", "Owner@straße.example", "en"))
	createPausedSubscription(acme)
	testkit.WaitUntil(t, "a mail", func() bool { return len(smtp.Mails()) > 0 })

	const from, to = "webhooks@xn--panadera-i2a.example", "Owner@xn--strae-oqa.example"
	mail := smtp.Mails()[0]
	testkit.AssertEqual(t, "envelope", []string{mail.From, mail.To}, []string{from, to})
	for header, suffix := range map[string]string{"From": from, "To": to, "Message-ID": "@xn--panadera-i2a.example"} {
		if value := mail.Header.Get(header); !strings.HasSuffix(value, suffix+">") {
			t.Errorf("%s = %s, expected it to end in %s>", header, value, suffix)
		}
	}
}

func TestMailWithANonASCIILocalPartRequiresSMTPUTF8(t *testing.T) {
	t.Parallel()
	sendTo := func(smtp *testkit.MailServer) *testkit.App {
		app := testkit.StartApp(t, testkit.NewSQLiteDatabase(t), smtp.Flags()...)
		acme := app.CreateWorkspace("acme")
		acme.WithMember("owner", buildMemberWithEmail("owner", "muñoz@example.com", "es"))
		createPausedSubscription(acme)
		return app
	}
	capable := testkit.NewMailServer(t, testkit.StartTLS, testkit.WithSMTPUTF8)
	asciiOnly := testkit.NewMailServer(t, testkit.StartTLS)
	sendTo(capable)
	testkit.AssertEqual(t, "To", capable.WaitForMails("muñoz@example.com", 1)[0].Header.Get("To"), "<muñoz@example.com>")

	app := sendTo(asciiOnly)
	testkit.WaitUntil(t, "an attempt", func() bool {
		return len(asciiOnly.Mails()) > 0 || strings.Contains(app.Log.String(), "mail delivery failed; retrying")
	})
	testkit.AssertEqual(t, "RCPT commands", asciiOnly.CountRecipientAttempts("muñoz@example.com"), 0)
	waitForLogCount(app, "does not support SMTPUTF8", 1)
}

func TestUnresponsiveMailServerBlocksNeitherNotificationsNorShutdown(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.AssertNoError(t, err)
	defer listener.Close()
	app := startWithPendingMail(t, "--smtp-url=smtp://"+listener.Addr().String(), "--mail-from=webhooks@example.com")
	conn, err := listener.Accept()
	testkit.AssertNoError(t, err)
	defer conn.Close()

	other := app.CreateWorkspace("other")
	createPausedSubscription(other)
	waitForNotifications(other, 1)
	app.Stop()
	waitForLogCount(app, "use of closed network connection", 1)
}

func TestInvalidMailSettingsFailStartup(t *testing.T) {
	t.Parallel()
	db := testkit.NewSQLiteDatabase(t)
	for expected, flags := range map[string][]string{
		"needs --mail-from":              {"--smtp-url=smtp://127.0.0.1:1"},
		"an address such as":             {"--smtp-url=smtp://127.0.0.1:1", "--mail-from=webhooks"},
		"--mail-from: encode the domain": {"--smtp-url=smtp://127.0.0.1:1", "--mail-from=webhooks@-ñ.example"},
		"--smtp-url: expected smtp://":   {"--smtp-url=smtp://user:hidden/1@127.0.0.1:1", "--mail-from=webhooks@example.com"},
	} {
		settings, err := server.ParseSettings(append(db.Flags(), flags...)...)
		testkit.AssertNoError(t, err)
		_, err = server.Start(t.Context(), settings, server.Environment{Log: settings.NewLogger(&testkit.Buffer{})})
		if err == nil || !strings.Contains(err.Error(), expected) || strings.Contains(err.Error(), "hidden") {
			t.Errorf("%v: error %v, expected %q", flags, err, expected)
		}
	}
}
