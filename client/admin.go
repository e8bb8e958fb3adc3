package client

import (
	"context"
	"iter"
	"net/http"
	"net/url"
	"strconv"

	"github.com/recado-dev/recado/rest"
)

// Admin calls /admin/v1, as the platform. It is safe for concurrent use.
type Admin struct{ conn *connection }

// NewAdmin returns a client that authenticates with an admin key.
func NewAdmin(serverURL, adminKey string, options ...Option) (*Admin, error) {
	conn, err := newConnection(serverURL, adminPathPrefix, adminKey, options)
	if err != nil {
		return nil, err
	}
	return &Admin{conn}, nil
}

// AsMember returns a client with exactly the permissions of a workspace's member.
func (a *Admin) AsMember(workspace, member string) *Customer {
	return a.impersonate(workspace, "member:"+member)
}

// AsKey returns a client with exactly the permissions of a workspace's API key.
func (a *Admin) AsKey(workspace, keyID string) *Customer {
	return a.impersonate(workspace, "api_key:"+keyID)
}

func (a *Admin) impersonate(workspace, actor string) *Customer {
	conn := *a.conn
	conn.pathPrefix = customerPathPrefix
	conn.header = conn.header.Clone()
	conn.header.Set("Recado-Workspace", workspace)
	conn.header.Set("Recado-Actor", actor)
	return &Customer{&conn}
}

// ApplyCatalog creates or replaces the entries atomically, and returns the changes. A dry run changes nothing.
func (a *Admin) ApplyCatalog(
	ctx context.Context, catalog rest.CatalogInput, dryRun bool,
) ([]rest.CatalogChange, error) {
	query := url.Values{"dry_run": {strconv.FormatBool(dryRun)}}
	r := request{method: http.MethodPut, path: []string{"catalog"}, query: query, body: catalog}
	return fetchData[[]rest.CatalogChange](ctx, a.conn, r)
}

// EventTypes lists the catalog.
func (a *Admin) EventTypes(ctx context.Context) iter.Seq2[rest.EventType, error] {
	return list[rest.EventType](ctx, a.conn, nil, "event-types")
}

// EventType returns one event type.
func (a *Admin) EventType(ctx context.Context, name string) (rest.EventType, error) {
	return get[rest.EventType](ctx, a.conn, "event-types", name)
}

// PutEventType creates an event type, or updates the given fields.
func (a *Admin) PutEventType(ctx context.Context, name string, input rest.EventTypeInput) (rest.EventType, error) {
	return put[rest.EventType](ctx, a.conn, input, "event-types", name)
}

// DeleteEventType deletes an event type that no subscription references.
func (a *Admin) DeleteEventType(ctx context.Context, name string) error {
	return a.conn.delete(ctx, "event-types", name)
}

// Policies lists the retry policies.
func (a *Admin) Policies(ctx context.Context) iter.Seq2[rest.Policy, error] {
	return list[rest.Policy](ctx, a.conn, nil, "policies")
}

// Policy returns one retry policy.
func (a *Admin) Policy(ctx context.Context, name string) (rest.Policy, error) {
	return get[rest.Policy](ctx, a.conn, "policies", name)
}

// PutPolicy creates a retry policy, or updates the given fields.
func (a *Admin) PutPolicy(ctx context.Context, name string, input rest.PolicyInput) (rest.Policy, error) {
	return put[rest.Policy](ctx, a.conn, input, "policies", name)
}

// DeletePolicy deletes a retry policy that no subscription uses.
func (a *Admin) DeletePolicy(ctx context.Context, name string) error {
	return a.conn.delete(ctx, "policies", name)
}

// Workspaces lists the workspaces.
func (a *Admin) Workspaces(ctx context.Context) iter.Seq2[rest.Workspace, error] {
	return list[rest.Workspace](ctx, a.conn, nil, "workspaces")
}

// Workspace returns one workspace.
func (a *Admin) Workspace(ctx context.Context, id string) (rest.Workspace, error) {
	return get[rest.Workspace](ctx, a.conn, "workspaces", id)
}

// PutWorkspace creates a workspace, or updates the given fields.
func (a *Admin) PutWorkspace(ctx context.Context, id string, input rest.WorkspaceInput) (rest.Workspace, error) {
	return put[rest.Workspace](ctx, a.conn, input, "workspaces", id)
}

// DeleteWorkspace deletes a workspace and all its data.
func (a *Admin) DeleteWorkspace(ctx context.Context, id string) error {
	return a.conn.delete(ctx, "workspaces", id)
}

// Erase erases the data of one resource's existing events.
func (a *Admin) Erase(ctx context.Context, workspace string, resource rest.ResourceRef) (rest.Erased, error) {
	return post[rest.Erased](ctx, a.conn, rest.EraseInput{Resource: resource}, "workspaces", workspace, "erase")
}

// Members lists a workspace's members.
func (a *Admin) Members(ctx context.Context, workspace string) iter.Seq2[rest.Member, error] {
	return list[rest.Member](ctx, a.conn, nil, "workspaces", workspace, "members")
}

// Member returns one member.
func (a *Admin) Member(ctx context.Context, workspace, id string) (rest.Member, error) {
	return get[rest.Member](ctx, a.conn, "workspaces", workspace, "members", id)
}

// PutMember creates a member, or updates the given fields.
func (a *Admin) PutMember(ctx context.Context, workspace, id string, input rest.MemberInput) (rest.Member, error) {
	return put[rest.Member](ctx, a.conn, input, "workspaces", workspace, "members", id)
}

// DeleteMember removes a member and their personal tokens.
func (a *Admin) DeleteMember(ctx context.Context, workspace, id string) error {
	return a.conn.delete(ctx, "workspaces", workspace, "members", id)
}

// PortalLink returns a link that signs a member in to the panel, once, within five minutes.
func (a *Admin) PortalLink(ctx context.Context, workspace, member string) (rest.PortalLink, error) {
	return post[rest.PortalLink](ctx, a.conn, nil, "workspaces", workspace, "members", member, "portal-link")
}

// Keys lists a workspace's API keys and personal tokens.
func (a *Admin) Keys(ctx context.Context, workspace string) iter.Seq2[rest.Key, error] {
	return list[rest.Key](ctx, a.conn, nil, "workspaces", workspace, "keys")
}

// Key returns one key, without its token.
func (a *Admin) Key(ctx context.Context, workspace, id string) (rest.Key, error) {
	return get[rest.Key](ctx, a.conn, "workspaces", workspace, "keys", id)
}

// CreateKey creates an API key or a personal token.
func (a *Admin) CreateKey(ctx context.Context, workspace string, input rest.KeyInput) (rest.Key, error) {
	return postIdempotent[rest.Key](ctx, a.conn, input, "workspaces", workspace, "keys")
}

// PutKey updates a key, or registers a key that the platform issued itself.
func (a *Admin) PutKey(ctx context.Context, workspace, id string, input rest.KeyInput) (rest.Key, error) {
	return put[rest.Key](ctx, a.conn, input, "workspaces", workspace, "keys", id)
}

// DeleteKey revokes a key.
func (a *Admin) DeleteKey(ctx context.Context, workspace, id string) error {
	return a.conn.delete(ctx, "workspaces", workspace, "keys", id)
}

// AdminKeys lists the stored admin keys.
func (a *Admin) AdminKeys(ctx context.Context) iter.Seq2[rest.AdminKey, error] {
	return list[rest.AdminKey](ctx, a.conn, nil, "admin-keys")
}

// AdminKey returns one admin key, without its token.
func (a *Admin) AdminKey(ctx context.Context, id string) (rest.AdminKey, error) {
	return get[rest.AdminKey](ctx, a.conn, "admin-keys", id)
}

// CreateAdminKey creates an admin key.
func (a *Admin) CreateAdminKey(ctx context.Context, input rest.AdminKeyInput) (rest.AdminKey, error) {
	return postIdempotent[rest.AdminKey](ctx, a.conn, input, "admin-keys")
}

// DeleteAdminKey revokes an admin key.
func (a *Admin) DeleteAdminKey(ctx context.Context, id string) error {
	return a.conn.delete(ctx, "admin-keys", id)
}
