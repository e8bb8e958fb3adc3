package auth

import (
	"context"

	"github.com/google/uuid"

	"github.com/recado-dev/recado/internal/apperror"
	"github.com/recado-dev/recado/internal/secrets"
	"github.com/recado-dev/recado/internal/service"
	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/webhook"
)

const adminTokenPrefix = "rk_admin_"

// CreateAdminKey returns a new key and its token, which is not stored. It needs only Store and Clock.
func (s *Service) CreateAdminKey(
	ctx context.Context, name string, isPublishOnly bool,
) (key *webhook.AdminKey, token string, err error) {
	var validator webhook.Validator
	validator.CheckText("name", name, webhook.MaxNameLength)
	if err := validator.Err(); err != nil {
		return nil, "", err
	}
	err = service.WriteCatalog(ctx, s.Store, func(tx *store.Tx) error {
		key, token = s.insertAdminKey(tx, name, isPublishOnly)
		return nil
	})
	return key, token, err
}

func (s *Service) insertAdminKey(tx *store.Tx, name string, isPublishOnly bool) (*webhook.AdminKey, string) {
	token := secrets.NewToken(adminTokenPrefix)
	key := &webhook.AdminKey{
		ID: uuid.NewString(), Name: name, TokenHash: secrets.HashToken(token), PublishOnly: isPublishOnly,
		CreatedAt: s.Clock.Now(),
	}
	tx.AddAdminKey(key)
	return key, token
}

// EnsureAdminKey creates the first admin key if none is stored or configured, and returns its token.
func (s *Service) EnsureAdminKey(ctx context.Context) (token string, err error) {
	if keys, err := s.Store.Read(ctx).ListAdminKeys(); err != nil || len(keys) > 0 || s.ConfiguredAdminKeyHash != nil {
		return "", err
	}
	err = service.WriteCatalog(ctx, s.Store, func(tx *store.Tx) error {
		keys, err := tx.ListAdminKeys() // again under the lock, so that nodes which start together create one key
		if err == nil && len(keys) == 0 {
			_, token = s.insertAdminKey(tx, "first start", false)
		}
		return err
	})
	return token, err
}

// GetAdminKey returns one stored key.
func (s *Service) GetAdminKey(ctx context.Context, id string) (*webhook.AdminKey, error) {
	keys, err := s.Store.Read(ctx).ListAdminKeys()
	if err != nil {
		return nil, err
	}
	for _, key := range keys {
		if key.ID == id {
			return key, nil
		}
	}
	return nil, apperror.NotFound("Admin key")
}

// ListAdminKeys lists the stored keys by id.
func (s *Service) ListAdminKeys(
	ctx context.Context, q service.PageQuery,
) (page service.Page[*webhook.AdminKey], err error) {
	keys, err := s.Store.Read(ctx).ListAdminKeys()
	if err != nil {
		return page, err
	}
	return service.SlicePage(q, "admin-keys", keys, func(key *webhook.AdminKey) string { return key.ID })
}

// DeleteAdminKey revokes a stored key.
func (s *Service) DeleteAdminKey(ctx context.Context, id string) error {
	return service.WriteCatalog(ctx, s.Store, func(tx *store.Tx) error {
		return service.MapNotFound(tx.DeleteAdminKey(id), "Admin key")
	})
}
