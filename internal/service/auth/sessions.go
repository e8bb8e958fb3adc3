package auth

import (
	"context"
	"errors"
	"time"

	"github.com/recado-dev/recado/internal/apperror"
	"github.com/recado-dev/recado/internal/secrets"
	"github.com/recado-dev/recado/internal/service"
	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/webhook"
)

// PortalLinkPath is the panel route that redeems a portal link.
const PortalLinkPath = "/panel/enter"

// Activity does not extend a lifetime, because an open page polls.
const (
	portalLinkLifetime    = 5 * time.Minute
	sessionLifetime       = 12 * time.Hour
	impersonationLifetime = time.Hour
)

var errInvalidSession = newUnauthorizedError("The session or link is unknown, used or expired")

// Operator is a user who signed in to the panel with an admin key.
type Operator struct {
	webhook.Actor
	adminKeyHash []byte
}

// insertSession stores session with a new token and its expiry. adminKeyHash is nil unless an operator holds it.
func (s *Service) insertSession(
	tx *store.Tx, session *store.Session, lifetime time.Duration, adminKeyHash []byte,
) string {
	token := secrets.NewToken("")
	session.TokenHash, session.ExpiresAt = secrets.HashToken(token), s.Clock.Now().Add(lifetime)
	if adminKeyHash != nil {
		// Encrypted, because a person chose --admin-key, so its hash is open to guessing.
		session.EncryptedAdminKeyHash = s.Store.Cipher().Encrypt(adminKeyHash, string(session.TokenHash))
	}
	tx.AddSession(session)
	return token
}

func mapSessionError(err error) error {
	if errors.Is(err, store.ErrNotFound) {
		return errInvalidSession
	}
	return err
}

func (s *Service) getSession(ctx context.Context, kind store.SessionKind, token string) (*store.Session, error) {
	session, err := s.Store.Read(ctx).GetSession(kind, secrets.HashToken(token), s.Clock.Now())
	return session, mapSessionError(err)
}

// withActiveMember runs write under the lock that deactivating a member takes, so that no session starts after one.
func (s *Service) withActiveMember(
	ctx context.Context, workspaceID, memberID string, write func(tx *store.Tx, workspaceKey int64),
) error {
	return service.WriteWorkspaceByID(ctx, s.Store, workspaceID, func(tx *store.Tx, state *webhook.WorkspaceState) error {
		member, err := tx.GetMember(state.Workspace, memberID)
		if err != nil {
			return service.MapNotFound(err, "Member")
		} else if !member.Active {
			return apperror.NewError(apperror.CodeConflict, "The member is inactive")
		}
		write(tx, state.Workspace)
		return nil
	})
}

// CreatePortalLink returns a single-use URL that signs a member in to the panel.
func (s *Service) CreatePortalLink(
	ctx context.Context, workspaceID, memberID string,
) (url string, expiresAt time.Time, err error) {
	err = s.withActiveMember(ctx, workspaceID, memberID, func(tx *store.Tx, workspaceKey int64) {
		link := &store.Session{Kind: store.SessionLink, Workspace: workspaceKey, MemberID: memberID}
		url = s.PublicURL + PortalLinkPath + "?token=" + s.insertSession(tx, link, portalLinkLifetime, nil)
		expiresAt = link.ExpiresAt
	})
	return url, expiresAt, err
}

// RedeemPortalLink exchanges a link's token for a session's.
func (s *Service) RedeemPortalLink(ctx context.Context, linkToken string) (token string, err error) {
	link, err := s.getSession(ctx, store.SessionLink, linkToken)
	if err != nil {
		return "", err
	}
	err = service.WriteWorkspace(ctx, s.Store, link.Workspace, func(tx *store.Tx, _ *webhook.WorkspaceState) error {
		if err := tx.DeleteSession(link.TokenHash); err != nil {
			return mapSessionError(err)
		}
		session := &store.Session{Kind: store.SessionMember, Workspace: link.Workspace, MemberID: link.MemberID}
		token = s.insertSession(tx, session, sessionLifetime, nil)
		return nil
	})
	return token, err
}

// AuthenticateMemberSession returns a session's member, with their current permissions.
func (s *Service) AuthenticateMemberSession(ctx context.Context, token string) (*Caller, error) {
	session, err := s.getSession(ctx, store.SessionMember, token)
	if err != nil {
		return nil, err
	}
	caller, err := s.newCaller(ctx, session.Workspace, webhook.Principal{MemberID: session.MemberID})
	if err != nil || len(session.EncryptedAdminKeyHash) == 0 {
		return caller, err
	}
	operator, err := s.loadOperator(ctx, session)
	if err != nil {
		return nil, err
	}
	caller.Actor = operator.Actor
	return caller, nil
}

// SignInOperator exchanges an admin key for a session's token.
func (s *Service) SignInOperator(ctx context.Context, adminKey string) (token string, err error) {
	if _, err := s.AuthenticateAdmin(ctx, adminKey, false); err != nil {
		return "", err
	}
	err = s.Store.Write(ctx, func(tx *store.Tx) error {
		token = s.insertSession(tx, &store.Session{Kind: store.SessionOperator}, sessionLifetime, secrets.HashToken(adminKey))
		return nil
	})
	return token, err
}

// AuthenticateOperatorSession returns a session's operator, unless their admin key has been revoked.
func (s *Service) AuthenticateOperatorSession(ctx context.Context, token string) (*Operator, error) {
	session, err := s.getSession(ctx, store.SessionOperator, token)
	if err != nil {
		return nil, err
	}
	return s.loadOperator(ctx, session)
}

func (s *Service) loadOperator(ctx context.Context, session *store.Session) (*Operator, error) {
	hash, err := s.Store.Cipher().Decrypt(session.EncryptedAdminKeyHash, string(session.TokenHash))
	if err != nil {
		return nil, err
	}
	key, err := s.authenticateAdminHash(ctx, hash, false)
	if err != nil {
		return nil, err
	}
	return &Operator{webhook.Actor{Kind: webhook.KindOperator, ID: key.ID, Name: key.Name}, hash}, nil
}

// ImpersonateMember returns the token of a session with a member's permissions. The audit log names the operator, for
// this call and for everything done in that session.
func (s *Service) ImpersonateMember(
	ctx context.Context, operator *Operator, workspaceID, memberID string,
) (token string, err error) {
	err = s.withActiveMember(ctx, workspaceID, memberID, func(tx *store.Tx, workspaceKey int64) {
		session := &store.Session{Kind: store.SessionMember, Workspace: workspaceKey, MemberID: memberID}
		token = s.insertSession(tx, session, impersonationLifetime, operator.adminKeyHash)
		AddAuditEntry(tx, webhook.AuditEntry{
			Workspace: workspaceKey, Action: webhook.ActionOpenPanel, Actor: operator.Actor, CreatedAt: s.Clock.Now(),
		}, map[string]any{"member_id": memberID})
	})
	return token, err
}

// SignOut ends a member's or an operator's session.
func (s *Service) SignOut(ctx context.Context, token string) error {
	return s.Store.Write(ctx, func(tx *store.Tx) error {
		return store.IgnoreNotFound(tx.DeleteSession(secrets.HashToken(token)))
	})
}
