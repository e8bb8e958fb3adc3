// Package auth authenticates requests, limits them, and manages admin keys and panel sessions.
package auth

import (
	"context"
	"crypto/subtle"
	"errors"
	"strings"

	"github.com/recado-dev/recado/internal/apperror"
	"github.com/recado-dev/recado/internal/secrets"
	"github.com/recado-dev/recado/internal/service"
	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/webhook"
)

var errInvalidKey = newUnauthorizedError("The key is unknown, revoked or expired, or its member is inactive")

// configuredAdminKey represents the --admin-key setting, which is not stored.
var configuredAdminKey = &webhook.AdminKey{Name: "--admin-key"}

// Service is safe for concurrent use.
type Service struct {
	service.Dependencies
	ConfiguredAdminKeyHash []byte // nil without --admin-key
	PublicURL              string // without a final slash

	rateLimiter rateLimiter
	admission   admissionTable
}

// Credentials is what a request to a customer route presents. WorkspaceID and Actor accompany an admin key.
type Credentials struct {
	Token       string
	WorkspaceID string
	Actor       string
}

func newUnauthorizedError(message string) error {
	return apperror.NewError(apperror.CodeUnauthorized, "%s", message)
}

// AuthenticateAdmin returns the admin key that has the token. A publish-only key is rejected unless isPublishing.
func (s *Service) AuthenticateAdmin(ctx context.Context, token string, isPublishing bool) (*webhook.AdminKey, error) {
	if token == "" {
		return nil, newUnauthorizedError("Send an admin key as: Authorization: Bearer KEY")
	}
	return s.authenticateAdminHash(ctx, secrets.HashToken(token), isPublishing)
}

func (s *Service) authenticateAdminHash(
	ctx context.Context, hash []byte, isPublishing bool,
) (*webhook.AdminKey, error) {
	if s.ConfiguredAdminKeyHash != nil && subtle.ConstantTimeCompare(hash, s.ConfiguredAdminKeyHash) == 1 {
		return configuredAdminKey, nil
	}
	catalog, err := s.Cache.GetCatalog(ctx)
	if err == nil && catalog.FindAdminKey(hash) == nil {
		catalog, err = s.Cache.ReloadCatalog(ctx)
	}
	if err != nil {
		return nil, err
	}
	switch key := catalog.FindAdminKey(hash); {
	case key == nil:
		return nil, newUnauthorizedError("That is not an admin key, or it has been revoked")
	case key.PublishOnly && !isPublishing:
		return nil, apperror.NewError(apperror.CodeForbidden, "This admin key can only publish events")
	default:
		return key, nil
	}
}

// Authenticate returns the caller of a customer route.
func (s *Service) Authenticate(ctx context.Context, credentials Credentials) (*Caller, error) {
	if credentials.Token == "" {
		return nil, newUnauthorizedError("Send a key as: Authorization: Bearer KEY")
	}
	key, err := s.Store.Read(ctx).GetAPIKeyByToken(secrets.HashToken(credentials.Token))
	if err == nil {
		return s.newCaller(ctx, key.Workspace, webhook.Principal{MemberID: key.MemberID, KeyID: key.ID})
	}
	if errors.Is(err, store.ErrNotFound) {
		_, err = s.AuthenticateAdmin(ctx, credentials.Token, false)
	}
	if apperror.CodeOf(err) == apperror.CodeUnauthorized {
		return nil, errInvalidKey
	} else if err != nil {
		return nil, err
	}
	return s.impersonate(ctx, credentials.WorkspaceID, credentials.Actor)
}

func (s *Service) impersonate(ctx context.Context, workspaceID, actor string) (*Caller, error) {
	actorKind, actorID, _ := strings.Cut(actor, ":")
	var validator webhook.Validator
	validator.CheckID("", workspaceID)
	validator.CheckID("", actorID)
	validator.CheckEnum("", actorKind, webhook.KindMember, webhook.KindAPIKey)
	if validator.Err() != nil {
		return nil, newUnauthorizedError("On this route an admin key needs the headers Recado-Workspace, " +
			"and Recado-Actor with member:{id} or api_key:{id}")
	}
	reader := s.Store.Read(ctx)
	workspace, err := reader.GetWorkspace(workspaceID)
	if errors.Is(err, store.ErrNotFound) {
		return nil, newUnauthorizedError("Recado-Workspace names no workspace")
	} else if err != nil {
		return nil, err
	}
	principal := webhook.Principal{MemberID: actorID}
	if actorKind == webhook.KindAPIKey {
		principal = webhook.Principal{KeyID: actorID}
		if key, err := reader.GetAPIKey(workspace.Key, actorID); err == nil {
			principal.MemberID = key.MemberID
		} else if !errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
	}
	caller, err := s.newCaller(ctx, workspace.Key, principal)
	if errors.Is(err, errInvalidKey) { // the admin key itself is valid
		return nil, newUnauthorizedError("Recado-Actor names no active member or valid key of that workspace")
	}
	return caller, err
}

// newCaller counts a request against the principal's rate limit, and loads its current permissions.
func (s *Service) newCaller(ctx context.Context, workspaceKey int64, principal webhook.Principal) (*Caller, error) {
	if !s.rateLimiter.allowRequest(rateLimitKey{workspaceKey, principal}, s.Clock.Now()) {
		return nil, errRateLimit
	}
	return s.loadCaller(ctx, workspaceKey, principal)
}

func (s *Service) loadCaller(ctx context.Context, workspaceKey int64, principal webhook.Principal) (*Caller, error) {
	workspace, state, err := s.Cache.GetLatestWorkspace(ctx, workspaceKey)
	if errors.Is(err, store.ErrNotFound) {
		return nil, errInvalidKey
	} else if err != nil {
		return nil, err
	}
	permissions, err := s.Store.Read(ctx).GetPermissions(workspaceKey, principal)
	if err != nil {
		return nil, err
	}
	if !permissions[0].IsAvailable(s.Clock.Now()) {
		return nil, errInvalidKey
	}
	return &Caller{Workspace: workspace, State: state, Permissions: permissions[0], Actor: permissions[0].Actor()}, nil
}
