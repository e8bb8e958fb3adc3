package i18n

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/recado-dev/recado/internal/webhook"
)

// collapseSpace keeps a user's text on one line, so that it cannot appear to be a paragraph of the message.
func collapseSpace(text string) string {
	isSeparator := func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }
	return strings.Join(strings.FieldsFunc(text, isSeparator), " ")
}

// FormatAttemptError returns an attempt's error as a sentence.
func (t *Translator) FormatAttemptError(attemptError string) string {
	if status, hasStatus := strings.CutPrefix(attemptError, "http_"); hasStatus {
		return t.Sprintf("notify.error.status", status)
	} else if attemptError == webhook.ErrorTimeout {
		return t.Sprintf("notify.error.timeout")
	}
	return t.Sprintf("notify.error.other", collapseSpace(attemptError))
}

// FormatNotification returns a paragraph that says what happened and what to do.
func (t *Translator) FormatNotification(n *webhook.Notification) string {
	summary, advice := t.describeNotification(n)
	return summary + " " + advice
}

// FormatMail returns the subject and the plain-text body of a notification's mail. link leads to the panel.
func (t *Translator) FormatMail(n *webhook.Notification, brand, workspaceName, link string) (subject, body string) {
	summary, advice := t.describeNotification(n)
	subject = fmt.Sprintf("[%s] %s: %s", brand, t.Sprintf("notify.subject."+getKindKey(n)), n.Details.Origin)
	return subject, t.Sprintf("notify.mail", summary, advice, link, collapseSpace(workspaceName), brand)
}

// getKindKey returns the last segment of the keys of a notification's texts.
func getKindKey(n *webhook.Notification) string {
	if HasKey("notify.subject." + n.EventType) {
		return n.EventType
	}
	return "unknown"
}

func (t *Translator) describeNotification(n *webhook.Notification) (summary, advice string) {
	details := &n.Details
	kindKey := getKindKey(n)
	endpoint := details.Origin
	count := strconv.Itoa(details.Count)
	if description := collapseSpace(details.Description); description != "" {
		endpoint = t.Sprintf("notify.endpoint", endpoint, description)
	}
	if details.Count >= webhook.MaxResultCount {
		count = t.Sprintf("notify.or_more", count)
	}
	summaryKey := kindKey
	date := details.FailingSince
	switch {
	case n.EventType == webhook.TypePaused && details.PausedReason == webhook.PauseGone:
		summaryKey = "gone"
		date = n.CreatedAt
	case n.EventType == webhook.TypeOwnerUnavailable:
		date = n.CreatedAt
	case n.EventType == webhook.TypeUndeliveredExpiring:
		date = details.ExpiresAt
	}
	summary = t.Sprintf("notify.summary."+summaryKey,
		details.Count, count, endpoint, date.UTC().Format("2006-01-02 15:04 UTC"))
	if n.EventType == webhook.TypeFailing || n.EventType == webhook.TypePaused {
		summary += " " + t.Sprintf("notify.last_error", t.FormatAttemptError(details.LastError))
	}
	if HasKey("notify.advice." + kindKey) {
		advice = t.Sprintf("notify.advice." + kindKey)
	}
	return summary, advice
}
