package workspaces

import (
	"context"
	"errors"
	"time"

	"github.com/google/uuid"

	"github.com/recado-dev/recado/internal/apperror"
	"github.com/recado-dev/recado/internal/secrets"
	"github.com/recado-dev/recado/internal/service"
	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/webhook"
)

// KeyPatch changes an API key or a personal token.
type KeyPatch struct {
	Name       *string
	Scopes     *[]string
	Restricted *bool
	ExpiresAt  *time.Time
	MemberID   *string
}

// CreateKey returns a new API key or personal token, and its token, which is not stored.
func (s *Service) CreateKey(ctx context.Context, workspaceID string, patch KeyPatch) (*webhook.APIKey, string, error) {
	workspace, err := s.Get(ctx, workspaceID)
	if err != nil {
		return nil, "", err
	}
	prefix := "rk_test_"
	if workspace.Livemode {
		prefix = "rk_live_"
	}
	token := secrets.NewToken(prefix)
	newKey := &webhook.APIKey{Workspace: workspace.Key, ID: uuid.NewString(), TokenHash: secrets.HashToken(token)}
	key, err := s.upsertKey(ctx, newKey, patch)
	return key, token, err
}

// PutKey updates a key, or records one whose token the platform manages itself.
func (s *Service) PutKey(ctx context.Context, workspaceID, id string, patch KeyPatch) (*webhook.APIKey, error) {
	workspace, err := s.Get(ctx, workspaceID)
	if err != nil {
		return nil, err
	}
	return s.upsertKey(ctx, &webhook.APIKey{Workspace: workspace.Key, ID: id}, patch)
}

// upsertKey applies patch to the stored key that has the id of key, or else to key itself.
func (s *Service) upsertKey(ctx context.Context, key *webhook.APIKey, patch KeyPatch) (*webhook.APIKey, error) {
	err := service.WriteWorkspace(ctx, s.Store, key.Workspace, func(tx *store.Tx, state *webhook.WorkspaceState) error {
		var validator webhook.Validator
		switch stored, err := tx.GetAPIKey(key.Workspace, key.ID); {
		case errors.Is(err, store.ErrNotFound):
			key.CreatedAt = s.Clock.Now()
			service.SetIfPresent(&key.MemberID, patch.MemberID)
			validator.Require("scopes", patch.Scopes != nil)
		case err != nil:
			return err
		default:
			key = stored
		}
		if err := patch.applyTo(tx, &validator, key); err != nil {
			return err
		}
		state.IncrementRevision()
		tx.SaveAPIKey(key)
		return nil
	})
	return key, err
}

func (p KeyPatch) applyTo(tx *store.Tx, validator *webhook.Validator, key *webhook.APIKey) error {
	if p.MemberID != nil && *p.MemberID != key.MemberID {
		return apperror.NewError(apperror.CodeConflict, "member_id cannot be changed; create another key")
	}
	service.SetIfPresent(&key.Name, p.Name)
	service.SetIfPresent(&key.ExpiresAt, p.ExpiresAt)
	service.SetIfPresent(&key.Scopes, p.Scopes)
	service.SetIfPresent(&key.Restricted, p.Restricted)

	validator.CheckID("id", key.ID)
	validator.CheckText("name", key.Name, webhook.MaxNameLength)
	validator.CheckEach("scopes", key.Scopes, validator.CheckIdentifier)
	// An empty member_id is rejected: it would turn a personal token into a key without the member's limits.
	if p.MemberID != nil {
		validator.CheckID("member_id", key.MemberID)
	}
	if err := validator.Err(); err != nil || key.MemberID == "" {
		return err
	}
	_, err := tx.GetMember(key.Workspace, key.MemberID)
	if errors.Is(err, store.ErrNotFound) {
		return apperror.InvalidField("member_id", "unknown_member", "Unknown member %q", key.MemberID)
	}
	return err
}

// GetKey returns one key.
func (s *Service) GetKey(ctx context.Context, workspaceID, id string) (*webhook.APIKey, error) {
	workspace, err := s.Get(ctx, workspaceID)
	if err != nil {
		return nil, err
	}
	key, err := s.Store.Read(ctx).GetAPIKey(workspace.Key, id)
	return key, service.MapNotFound(err, "Key")
}

// ListKeys lists a workspace's keys by id.
func (s *Service) ListKeys(
	ctx context.Context, workspaceID string, q service.PageQuery,
) (page service.Page[*webhook.APIKey], err error) {
	workspace, err := s.Get(ctx, workspaceID)
	if err != nil {
		return page, err
	}
	return service.FetchPage(q, "keys", q.DecodeCursor, func(key *webhook.APIKey) string { return key.ID },
		func(afterID string, limit int) ([]*webhook.APIKey, error) {
			return s.Store.Read(ctx).ListAPIKeys(workspace.Key, afterID, limit)
		})
}

// DeleteKey revokes a key. Its subscriptions continue without data.
func (s *Service) DeleteKey(ctx context.Context, workspaceID, id string) error {
	return service.WriteWorkspaceByID(ctx, s.Store, workspaceID, func(tx *store.Tx, state *webhook.WorkspaceState) error {
		state.IncrementRevision()
		return service.MapNotFound(tx.DeleteAPIKey(state.Workspace, id), "Key")
	})
}
