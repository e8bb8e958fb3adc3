package workspaces

import (
	"cmp"
	"context"
	"net/mail"
	"strings"

	"github.com/recado-dev/recado/internal/service"
	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/webhook"
)

// MemberPatch changes a member.
type MemberPatch struct {
	Name       *string
	Email      *string
	Locale     *string
	Role       *string
	Scopes     *[]string
	Restricted *bool
	Active     *bool
}

// PutMember creates or updates a member.
func (s *Service) PutMember(
	ctx context.Context, workspaceID, id string, patch MemberPatch,
) (member *webhook.Member, err error) {
	err = service.WriteWorkspaceByID(ctx, s.Store, workspaceID, func(tx *store.Tx, state *webhook.WorkspaceState) error {
		now := s.Clock.Now()
		stored, err := tx.GetMember(state.Workspace, id)
		if store.IgnoreNotFound(err) != nil {
			return err
		}
		member = cmp.Or(stored,
			&webhook.Member{Workspace: state.Workspace, ID: id, Role: webhook.RoleMember, Active: true, CreatedAt: now})
		if err := patch.applyTo(member); err != nil {
			return err
		}
		member.UpdatedAt = now
		state.IncrementRevision()
		tx.SaveMember(member)
		if !member.Active {
			tx.DeleteMemberSessions(state.Workspace, id) // otherwise reactivating the member would restore them
		}
		return nil
	})
	return member, err
}

func (p MemberPatch) applyTo(member *webhook.Member) error {
	service.SetIfPresent(&member.Name, p.Name)
	service.SetIfPresent(&member.Email, p.Email)
	service.SetIfPresent(&member.Locale, p.Locale)
	service.SetIfPresent(&member.Role, p.Role)
	service.SetIfPresent(&member.Scopes, p.Scopes)
	service.SetIfPresent(&member.Restricted, p.Restricted)
	service.SetIfPresent(&member.Active, p.Active)
	member.Email = strings.TrimSpace(member.Email)

	var validator webhook.Validator
	validator.CheckID("id", member.ID)
	validator.CheckText("name", member.Name, webhook.MaxNameLength)
	validator.CheckText("email", member.Email, webhook.MaxNameLength)
	address, err := mail.ParseAddress(member.Email)
	if member.Email != "" && (err != nil || address.Address != member.Email) {
		validator.AddIssue("email", "invalid_string", "Expected an address such as name@example.com")
	}
	if member.Locale != "" {
		validator.CheckEnum("locale", member.Locale, "en", "es")
	}
	validator.CheckEnum("role", member.Role, webhook.RoleOwner, webhook.RoleAdmin, webhook.RoleMember)
	validator.CheckEach("scopes", member.Scopes, validator.CheckIdentifier)
	return validator.Err()
}

// GetMember returns one member.
func (s *Service) GetMember(ctx context.Context, workspaceID, id string) (*webhook.Member, error) {
	workspace, err := s.Get(ctx, workspaceID)
	if err != nil {
		return nil, err
	}
	member, err := s.Store.Read(ctx).GetMember(workspace.Key, id)
	return member, service.MapNotFound(err, "Member")
}

// ListMembers lists a workspace's members by id.
func (s *Service) ListMembers(
	ctx context.Context, workspaceID string, q service.PageQuery,
) (page service.Page[*webhook.Member], err error) {
	workspace, err := s.Get(ctx, workspaceID)
	if err != nil {
		return page, err
	}
	return service.FetchPage(q, "members", q.DecodeCursor, func(member *webhook.Member) string { return member.ID },
		func(afterID string, limit int) ([]*webhook.Member, error) {
			return s.Store.Read(ctx).ListMembers(workspace.Key, afterID, limit)
		})
}

// DeleteMember removes a member and revokes their personal tokens. Their subscriptions continue without data.
func (s *Service) DeleteMember(ctx context.Context, workspaceID, id string) error {
	return service.WriteWorkspaceByID(ctx, s.Store, workspaceID, func(tx *store.Tx, state *webhook.WorkspaceState) error {
		state.IncrementRevision()
		tx.DeleteMemberSessions(state.Workspace, id)
		return service.MapNotFound(tx.DeleteMember(state.Workspace, id), "Member")
	})
}
