package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/mail"
	"strings"

	"github.com/recado-dev/recado/internal/engine/notify"
)

// MailSettings holds the flags for notification mail.
type MailSettings struct {
	SMTPURL  string `name:"smtp-url" secret:"" placeholder:"URL" help:"The mail server for notifications: smtp://user:password@host:587 (STARTTLS) or smtps://user:password@host:465. Without it no mail is sent."`
	MailFrom string `placeholder:"ADDRESS" help:"The sender of that mail, such as webhooks@example.com. Required with --smtp-url."`
}

func (s *Server) wireNotifications(context.Context) (err error) {
	notifier := &notify.Notifier{
		Store: s.store, Publisher: s.publisher, Log: s.env.Log, IsLeader: s.leases.RegisterSingleton("notify"),
	}
	if strings.TrimSpace(s.settings.SMTPURL) != "" {
		if notifier.Mailer, err = s.newMailer(notifier.IsLeader); err != nil {
			return err
		}
		s.producerStage.add(notifier.Mailer.Run)
	}
	s.producerStage.add(notifier.Run)
	return nil
}

func (s *Server) newMailer(isLeader func() bool) (*notify.Mailer, error) {
	roots, err := s.settings.loadRootCAs()
	if err != nil {
		return nil, err
	}
	smtp, err := notify.ParseSMTP(s.settings.SMTPURL, roots)
	if err != nil {
		return nil, fmt.Errorf("--smtp-url: %w", err)
	}
	from, err := mail.ParseAddress(strings.TrimSpace(s.settings.MailFrom))
	if err != nil {
		return nil, errors.New("--smtp-url needs --mail-from, " +
			`with an address such as webhooks@example.com or "Example <webhooks@example.com>"`)
	}
	from.Address, err = notify.EncodeMailDomain(from.Address)
	if err != nil {
		return nil, fmt.Errorf("--mail-from: %w", err)
	}
	from.Name = cmp.Or(from.Name, s.settings.Brand)
	return notify.NewMailer(notify.MailOptions{
		Store: s.store, Clock: s.env.Clock, Log: s.env.Log, IsLeader: isLeader,
		Server: smtp, From: from, Brand: s.settings.Brand, PublicURL: s.settings.PublicURL,
	}), nil
}
