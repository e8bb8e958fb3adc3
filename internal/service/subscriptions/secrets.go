package subscriptions

import (
	"cmp"
	"context"
	"time"

	"github.com/recado-dev/recado/internal/apperror"
	"github.com/recado-dev/recado/internal/secrets"
	"github.com/recado-dev/recado/internal/service/auth"
	"github.com/recado-dev/recado/internal/timefmt"
	"github.com/recado-dev/recado/internal/webhook"
	"github.com/recado-dev/recado/internal/webhook/format"
)

const (
	defaultRotationOverlap = 24 * time.Hour
	maxRotationOverlap     = 7 * 24 * time.Hour
)

// RotateSecret generates a secret, and returns the subscription with it. The previous secret stays valid for
// overlap; nil means the default.
func (s *Service) RotateSecret(
	ctx context.Context, caller *auth.Caller, id string, overlap *time.Duration,
) (*Details, error) {
	secret := secrets.NewToken(format.SecretPrefix)
	duration := timefmt.Duration(*cmp.Or(overlap, new(defaultRotationOverlap)))
	details, err := s.applyEdit(ctx, caller, id, func(l *lockedSubscription) error {
		var validator webhook.Validator
		webhook.CheckRange(&validator, "overlap", duration, 0, timefmt.Duration(maxRotationOverlap))
		if err := validator.Err(); err != nil {
			return err
		}
		l.sub.Credentials.Secrets = webhook.RotateSecrets(l.sub.Credentials.Secrets, secret, time.Duration(duration), l.now)
		return l.saveEdit(webhook.ActionRotateSecret, map[string]any{"overlap": duration.String()})
	})
	if err == nil {
		details.Secret = secret
	}
	return details, err
}

// EndRotation leaves only the newest secret signing.
func (s *Service) EndRotation(ctx context.Context, caller *auth.Caller, id string) (*Details, error) {
	return s.applyEdit(ctx, caller, id, func(l *lockedSubscription) error {
		l.sub.Credentials.Secrets = l.sub.Credentials.Secrets[:1]
		return l.saveEdit(webhook.ActionEndRotation, nil)
	})
}

// RevealSecret returns the newest secret to a member, if CanRevealSecrets is set.
func (s *Service) RevealSecret(ctx context.Context, caller *auth.Caller, id string) (secret string, err error) {
	if !s.CanRevealSecrets || caller.Permissions.Member == nil {
		return "", apperror.NewError(apperror.CodeForbidden, "A secret cannot be shown again; rotate it to get a new one")
	}
	err = s.withLock(ctx, caller, id, func(l *lockedSubscription) error {
		secret = l.sub.Credentials.Secrets[0].Value
		l.addAuditEntry(webhook.ActionRevealSecret, nil)
		return nil
	})
	return secret, err
}
