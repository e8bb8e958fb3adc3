package notify

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	netmail "net/mail"
	"strings"
	"time"

	"github.com/wneessen/go-mail"

	"github.com/recado-dev/recado/internal/clock"
	"github.com/recado-dev/recado/internal/i18n"
	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/webhook"
)

const (
	// Exponential backoff from a minute to about an hour. maxMailAttempts then spans three days.
	initialRetryDelay  = time.Minute
	maxBackoffExponent = 6
	maxMailAttempts    = 75
	// shutdownGracePeriod lets a send in progress finish and be recorded, so that a restart does not repeat it.
	shutdownGracePeriod = 2 * time.Second
)

// MailOptions configures a Mailer.
type MailOptions struct {
	Store    *store.Store
	Clock    *clock.Clock
	Log      *slog.Logger
	IsLeader func() bool

	Server    *SMTP
	From      *netmail.Address // from EncodeMailDomain
	Brand     string
	PublicURL string // without a trailing slash
}

// Mailer sends the mail of notifications, one at a time, while its node is the leader.
type Mailer struct {
	MailOptions
	mailQueued clock.Signal
}

// NewMailer returns a mailer, which sends nothing until Run is called.
func NewMailer(options MailOptions) *Mailer {
	return &Mailer{MailOptions: options, mailQueued: clock.NewSignal()}
}

// Run sends until ctx is done.
func (m *Mailer) Run(ctx context.Context) {
	sendCtx, cancelSend := context.WithCancel(context.WithoutCancel(ctx))
	defer cancelSend()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(shutdownGracePeriod, cancelSend) })()

	for ctx.Err() == nil {
		next := m.Clock.Now().Add(pollInterval)
		hasMore, err := m.sendNextMail(sendCtx)
		if err != nil && ctx.Err() == nil {
			m.Log.Warn("cannot process the mail queue; retrying", "error", err)
		}
		if err != nil || !hasMore {
			m.Clock.Wait(ctx, next, m.mailQueued)
		}
	}
}

// sendNextMail attempts the mail that is due first, and reports whether there was one. The retry is scheduled before
// sending, so that a mail that fails in any way does not block the others.
func (m *Mailer) sendNextMail(ctx context.Context) (found bool, err error) {
	if !m.IsLeader() {
		return false, nil
	}
	now := m.Clock.Now()
	notification, err := m.Store.Read(ctx).GetNextDueMail(now)
	if err != nil {
		return false, store.IgnoreNotFound(err)
	}
	var claimed bool
	err = m.Store.Write(ctx, func(tx *store.Tx) (err error) {
		retryDelay := initialRetryDelay << min(notification.MailAttempts, maxBackoffExponent)
		claimed, err = tx.ClaimMail(notification, now.Add(retryDelay))
		return err
	})
	if err != nil || !claimed {
		return true, err
	}
	if err := m.sendToMember(ctx, notification); err != nil {
		log := m.Log.With("notification", notification.ID, "attempt", notification.MailAttempts+1, "error", err)
		if !isUnknownMailbox(err) && notification.MailAttempts+1 < maxMailAttempts {
			log.Warn("mail delivery failed; retrying")
			return true, nil
		}
		log.Warn("mail delivery failed permanently")
	}
	return true, m.Store.Write(ctx, func(tx *store.Tx) error {
		tx.FinishMail(notification.ID)
		return nil
	})
}

// sendToMember reads the member at send time: a corrected address gets the mail, and a removed member gets none.
func (m *Mailer) sendToMember(ctx context.Context, notification *webhook.Notification) error {
	reader := m.Store.Read(ctx)
	workspace, err := reader.GetWorkspaceByKey(notification.Workspace)
	if err != nil {
		return store.IgnoreNotFound(err)
	}
	member, err := reader.GetMember(notification.Workspace, notification.MemberID)
	if err != nil || !member.ReceivesNotifications() || member.Email == "" {
		return store.IgnoreNotFound(err)
	}
	recipient, err := EncodeMailDomain(member.Email)
	if err != nil {
		return err
	}
	message := m.composeMessage(notification, workspace, member)
	message.ToMailAddress(&netmail.Address{Address: recipient})
	return m.Server.send(ctx, message)
}

func (m *Mailer) composeMessage(
	notification *webhook.Notification, workspace *webhook.Workspace, member *webhook.Member,
) *mail.Msg {
	translator := i18n.SelectTranslator(member.Locale)
	link := m.PublicURL + "/panel/endpoints/" + notification.Details.SubscriptionID
	subject, body := translator.FormatMail(notification, m.Brand, cmp.Or(workspace.Name, workspace.ID), link)
	message := mail.NewMsg(mail.WithNoDefaultUserAgent())
	message.FromMailAddress(m.From)
	message.Subject(subject)
	message.SetDateWithValue(m.Clock.Now())
	// The Message-ID is the same on every attempt, so that a mailbox can discard duplicates.
	domainSuffix := m.From.Address[strings.LastIndex(m.From.Address, "@"):]
	message.SetMessageIDWithValue(fmt.Sprintf("%s.%d%s", notification.EventID, notification.ID, domainSuffix))
	message.SetGenHeader("Auto-Submitted", "auto-generated")
	message.SetGenHeader("Content-Language", translator.Tag.String())
	message.SetBodyString(mail.TypeTextPlain, body)
	return message
}
