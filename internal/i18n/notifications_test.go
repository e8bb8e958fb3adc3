package i18n

import (
	"strings"
	"testing"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
	"golang.org/x/text/message/catalog"

	"github.com/recado-dev/recado/internal/webhook"
)

const (
	testOrigin = "https://example.com"
	testLink   = testOrigin + "/panel"

	createdAtText    = "2026-03-05 05:06 UTC"
	failingSinceText = "2026-03-04 05:06 UTC"
	expiresAtText    = "2026-03-06 05:06 UTC"
)

// attemptErrorCases maps an attempt's error to a substring of its text in every language.
var attemptErrorCases = map[string]string{
	"http_405": "405.", webhook.ErrorTimeout: "", "connection refused": "connection refused",
}

type notificationCase struct {
	kind         string
	pausedReason webhook.PauseReason
	count        int

	expectedDate    string
	expectedEnglish string
	expectedSpanish string
}

var notificationCases = []notificationCase{
	{webhook.TypeFailing, "", 0, failingSinceText, "have been failing", "fallan desde"},
	{webhook.TypeOwnerUnavailable, "", 0, createdAtText, "without their data", "sin sus datos"},
	{webhook.TypePaused, webhook.PauseFailingDuration, 0, failingSinceText, "We paused", "Pausamos"},
	{webhook.TypePaused, webhook.PauseGone, 0, createdAtText, "no longer exists", "ya no existe"},
	{webhook.TypeUndeliveredExpiring, "", 1, expiresAtText, "1 delivery to", "1 entrega a"},
	{webhook.TypeUndeliveredExpiring, "", 25, expiresAtText, "25 deliveries to", "25 entregas a"},
	{webhook.TypeUndeliveredExpiring, "", 10_000, expiresAtText, "10000 or more deliveries", "10000 o más entregas"},
	{"webhook.future_kind", "", 0, "", "There is a notification", "Hay una notificación"},
}

func (c notificationCase) buildNotification() *webhook.Notification {
	failingSince := time.Date(2026, time.March, 4, 5, 6, 7, 0, time.UTC)
	return &webhook.Notification{EventType: c.kind, CreatedAt: failingSince.AddDate(0, 0, 1),
		Details: webhook.NotificationDetails{
			Origin: testOrigin, Description: "the\nERP", LastError: "http_410", PausedReason: c.pausedReason, Count: c.count,
			FailingSince: failingSince, ExpiresAt: failingSince.AddDate(0, 0, 2),
		}}
}

func TestNotificationTextsAreDistinctAndCompleteInEveryLanguage(t *testing.T) {
	isSeen := map[string]bool{}
	assertText := func(text string, expectedParts ...string) {
		t.Helper()
		if isSeen[text] {
			t.Errorf("two cases have the text %q", text)
		}
		isSeen[text] = true
		// The last two are a formatting error and a key without a text.
		for _, unexpected := range []string{"\n", "  ", "%!", "notify."} {
			if strings.Contains(text, unexpected) {
				t.Errorf("unexpected %q in %q", unexpected, text)
			}
		}
		for _, part := range expectedParts {
			if !strings.Contains(text, part) {
				t.Errorf("no %q in %q", part, text)
			}
		}
	}
	for _, translator := range loadTranslators() {
		for attemptError, expected := range attemptErrorCases {
			assertText(translator.FormatAttemptError(attemptError), expected)
		}
		for _, c := range notificationCases {
			expected := c.expectedEnglish
			if translator.Tag == language.Spanish {
				expected = c.expectedSpanish
			}
			assertText(translator.FormatNotification(c.buildNotification()), testOrigin, "the ERP", c.expectedDate, expected)
			subject, body := translator.FormatMail(c.buildNotification(), "Brand", "Shop", testLink)
			assertText(subject+strings.Join(strings.Fields(body), " "), "[Brand]", "Shop", testLink, expected)
		}
	}
}

// The panel's tests check the keys with other prefixes.
func TestNotifyKeysAreAllUsed(t *testing.T) {
	// Each text is prefixed with <key>, so that the output shows which keys were looked up.
	builder := catalog.NewBuilder()
	for key, byLanguage := range Texts() {
		if err := builder.SetString(language.English, key, "<"+key+">"+byLanguage["en"]); err != nil {
			t.Fatal(err)
		}
	}
	translator := &Translator{Printer: message.NewPrinter(language.English, message.Catalog(builder))}

	var output strings.Builder
	for attemptError := range attemptErrorCases {
		output.WriteString(translator.FormatAttemptError(attemptError))
	}
	for _, c := range notificationCases {
		subject, body := translator.FormatMail(c.buildNotification(), "Brand", "Shop", testLink)
		output.WriteString(subject + body)
	}
	for key := range Texts() {
		if strings.HasPrefix(key, "notify.") && !strings.Contains(output.String(), "<"+key+">") {
			t.Errorf("%s is not used", key)
		}
	}
}
