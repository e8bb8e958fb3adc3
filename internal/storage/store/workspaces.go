package store

import (
	"github.com/recado-dev/recado/internal/storage/sqldb"
	"github.com/recado-dev/recado/internal/webhook"
)

var workspaces = newTable("workspaces", "key",
	`id name livemode plan max_subscriptions allow_networks allow_http created_at updated_at`,
	func(w *webhook.Workspace) []any {
		return []any{
			&w.Key, &w.ID, &w.Name, &w.Livemode, &w.Plan, &w.MaxSubscriptions, sqldb.JSON{Value: &w.AllowNetworks}, &w.AllowHTTP,
			&w.CreatedAt, &w.UpdatedAt,
		}
	})

var members = newTable("members", "workspace id",
	`name email locale role scopes restricted active created_at updated_at`,
	func(m *webhook.Member) []any {
		return []any{
			&m.Workspace, &m.ID, &m.Name, &m.Email, &m.Locale, &m.Role, sqldb.JSON{Value: &m.Scopes}, &m.Restricted, &m.Active,
			&m.CreatedAt, &m.UpdatedAt,
		}
	})

var apiKeys = newTable("api_keys", "workspace id", "name token_hash scopes restricted expires_at member_id created_at",
	func(k *webhook.APIKey) []any {
		return []any{
			&k.Workspace, &k.ID, &k.Name, &k.TokenHash, sqldb.JSON{Value: &k.Scopes}, &k.Restricted, &k.ExpiresAt, &k.MemberID,
			&k.CreatedAt,
		}
	})

// GetWorkspace returns a workspace by the platform's id.
func (r Reader) GetWorkspace(id string) (*webhook.Workspace, error) {
	return workspaces.queryOne(r, "WHERE id = $1", id)
}

// GetWorkspaceByKey returns a workspace by its internal key.
func (r Reader) GetWorkspaceByKey(key int64) (*webhook.Workspace, error) {
	return workspaces.queryOne(r, "WHERE key = $1", key)
}

// ListWorkspaces returns a page of the platform's workspaces by id.
func (r Reader) ListWorkspaces(afterID string, limit int) ([]*webhook.Workspace, error) {
	return workspaces.queryAll(r, "WHERE id > $1 AND id <> $2 ORDER BY id LIMIT $3",
		afterID, webhook.SystemWorkspaceID, limit)
}

// CreateWorkspace stores a new workspace with its state, and sets workspace.Key.
func (tx *Tx) CreateWorkspace(workspace *webhook.Workspace) error {
	if err := workspaces.insertReturningKey(tx, workspace); err != nil {
		return err
	}
	workspaceStates.insert(tx, &webhook.WorkspaceState{Workspace: workspace.Key, Revision: 1, RoutingRevision: 1})
	return nil
}

// SaveWorkspace replaces a workspace.
func (tx *Tx) SaveWorkspace(workspace *webhook.Workspace) { workspaces.upsert(tx, workspace) }

// DeleteWorkspace frees the workspace's id. Its data becomes unreachable, and a job purges it.
func (tx *Tx) DeleteWorkspace(key int64) { tx.exec(`DELETE FROM workspaces WHERE key = $1`, key) }

// GetMember returns a workspace's member by id.
func (r Reader) GetMember(workspace int64, id string) (*webhook.Member, error) {
	return members.queryOne(r, "WHERE workspace = $1 AND id = $2", workspace, id)
}

// ListMembers returns a page of a workspace's members by id.
func (r Reader) ListMembers(workspace int64, afterID string, limit int) ([]*webhook.Member, error) {
	return members.queryAll(r, "WHERE workspace = $1 AND id > $2 ORDER BY id LIMIT $3", workspace, afterID, limit)
}

// SaveMember creates or replaces a member.
func (tx *Tx) SaveMember(member *webhook.Member) { members.upsert(tx, member) }

// DeleteMember removes a member and their personal tokens.
func (tx *Tx) DeleteMember(workspace int64, id string) error {
	tx.exec(`DELETE FROM api_keys WHERE workspace = $1 AND member_id = $2`, workspace, id)
	return tx.deleteOne(`DELETE FROM members WHERE workspace = $1 AND id = $2`, workspace, id)
}

// GetAPIKey returns an API key or a personal token.
func (r Reader) GetAPIKey(workspace int64, id string) (*webhook.APIKey, error) {
	return apiKeys.queryOne(r, "WHERE workspace = $1 AND id = $2", workspace, id)
}

// GetAPIKeyByToken returns the key, of any workspace, whose token has that hash.
func (r Reader) GetAPIKeyByToken(hash []byte) (*webhook.APIKey, error) {
	return apiKeys.queryOne(r, "WHERE token_hash = $1", hash)
}

// ListAPIKeys returns a page of a workspace's keys by id.
func (r Reader) ListAPIKeys(workspace int64, afterID string, limit int) ([]*webhook.APIKey, error) {
	return apiKeys.queryAll(r, "WHERE workspace = $1 AND id > $2 ORDER BY id LIMIT $3", workspace, afterID, limit)
}

// SaveAPIKey creates or replaces a key.
func (tx *Tx) SaveAPIKey(key *webhook.APIKey) { apiKeys.upsert(tx, key) }

// DeleteAPIKey returns ErrNotFound if there is none.
func (tx *Tx) DeleteAPIKey(workspace int64, id string) error {
	return tx.deleteOne(`DELETE FROM api_keys WHERE workspace = $1 AND id = $2`, workspace, id)
}

// GetPermissions returns the permissions of each principal, in order.
func (r Reader) GetPermissions(workspace int64, principals ...webhook.Principal) ([]webhook.Permissions, error) {
	var memberIDs, keyIDs []string
	for _, principal := range principals {
		if principal.MemberID != "" {
			memberIDs = append(memberIDs, principal.MemberID)
		}
		if principal.KeyID != "" {
			keyIDs = append(keyIDs, principal.KeyID)
		}
	}
	const where = "WHERE workspace = $1 AND id = ANY($2)"
	var foundMembers []*webhook.Member
	var foundKeys []*webhook.APIKey
	if len(memberIDs) > 0 {
		members.queueQuery(r, &foundMembers, where, workspace, memberIDs)
	}
	if len(keyIDs) > 0 {
		apiKeys.queueQuery(r, &foundKeys, where, workspace, keyIDs)
	}
	if err := r.conn.Flush(); err != nil {
		return nil, err
	}
	memberByID := indexBy(foundMembers, func(m *webhook.Member) string { return m.ID })
	keyByID := indexBy(foundKeys, func(k *webhook.APIKey) string { return k.ID })
	permissions := make([]webhook.Permissions, len(principals))
	for i, principal := range principals {
		permissions[i] = webhook.Permissions{
			Principal: principal, Member: memberByID[principal.MemberID], Key: keyByID[principal.KeyID],
		}
	}
	return permissions, nil
}

// SearchWorkspaces returns up to limit workspaces whose id or name contains text, in any case. An exact id comes first.
func (r Reader) SearchWorkspaces(text string, limit int) ([]*webhook.Workspace, error) {
	// Not LIKE, which would treat % and _ in text as wildcards.
	return workspaces.queryAll(r, `WHERE replace(lower(id), lower($1), '') <> lower(id)
		OR replace(lower(name), lower($1), '') <> lower(name)
		ORDER BY id <> $1, id LIMIT $2`, text, limit)
}

// GetWorkspacesByKey returns those of the workspaces that still exist.
func (r Reader) GetWorkspacesByKey(keys []int64) (map[int64]*webhook.Workspace, error) {
	found, err := workspaces.queryAll(r, "WHERE key = ANY($1)", sortDistinct(keys))
	return indexBy(found, func(w *webhook.Workspace) int64 { return w.Key }), err
}
