package webhook

import (
	"slices"
	"time"
)

// The scopes that Recado itself requires. The platform defines all others.
const (
	ScopeAll        = "*"
	ScopeRead       = "webhooks:read"
	ScopeWrite      = "webhooks:write"
	ScopeEventsRead = "events:read"
	ScopeAuditRead  = "audit:read"
)

// Roles determine who is notified. They grant no permission.
const (
	RoleOwner  = "owner"
	RoleAdmin  = "admin"
	RoleMember = "member"
)

// Kinds of actor. Only the first two can own a subscription.
const (
	KindMember   = "member"
	KindAPIKey   = "api_key"
	KindSystem   = "system"
	KindOperator = "operator"
)

// Member is a user in a workspace. Restricted means that they see only some of the platform's records, and therefore
// get no event data.
type Member struct {
	Workspace  int64
	ID         string
	Name       string
	Email      string
	Locale     string
	Role       string
	Scopes     []string
	Restricted bool
	Active     bool
	CreatedAt  time.Time
	UpdatedAt  time.Time
}

// APIKey is a credential for one workspace. With a MemberID it is a personal token, which acts as that member.
type APIKey struct {
	Workspace  int64
	ID         string
	Name       string
	TokenHash  []byte // nil for a key whose token only the platform stores
	Scopes     []string
	Restricted bool
	ExpiresAt  time.Time
	MemberID   string
	CreatedAt  time.Time
}

// AdminKey is a credential for the admin API. It belongs to the platform, not to a workspace.
type AdminKey struct {
	ID          string
	Name        string
	TokenHash   []byte
	PublishOnly bool
	CreatedAt   time.Time
}

// Principal identifies a caller or an owner: a member, an API key, or both for a personal token.
type Principal struct {
	MemberID string
	KeyID    string
}

// Identity returns the principal's actor kind and ID. A personal token has the identity of its member.
func (p Principal) Identity() (kind, id string) {
	if p.MemberID != "" {
		return KindMember, p.MemberID
	}
	return KindAPIKey, p.KeyID
}

// Permissions is a principal with its current member and API key records. A deleted record is nil.
type Permissions struct {
	Principal
	Member *Member
	Key    *APIKey
}

// IsAvailable reports whether the principal still exists, is active and has not expired.
func (p Permissions) IsAvailable(now time.Time) bool {
	if p.MemberID != "" && (p.Member == nil || !p.Member.Active) {
		return false
	}
	if p.KeyID != "" {
		return p.Key != nil && p.Key.MemberID == p.MemberID && (p.Key.ExpiresAt.IsZero() || now.Before(p.Key.ExpiresAt))
	}
	return p.MemberID != ""
}

// HasScope reports whether the principal has scope. For a personal token, both the member and the key must have it.
func (p Permissions) HasScope(scope string) bool {
	return (p.Member != nil || p.Key != nil) &&
		(p.Member == nil || grantsScope(p.Member.Scopes, scope)) &&
		(p.Key == nil || grantsScope(p.Key.Scopes, scope))
}

func grantsScope(scopes []string, scope string) bool {
	return slices.ContainsFunc(scopes, func(granted string) bool {
		return granted == scope || granted == ScopeAll || granted == ScopeWrite && scope == ScopeRead
	})
}

// IsRestricted reports whether the principal sees only some of the platform's records.
func (p Permissions) IsRestricted() bool {
	return p.Member != nil && p.Member.Restricted || p.Key != nil && p.Key.Restricted
}

// Actor returns the principal as the audit log records it.
func (p Permissions) Actor() Actor {
	var actor Actor
	actor.Kind, actor.ID = p.Identity()
	if p.Member != nil {
		actor.Name = p.Member.Name
	} else if p.Key != nil {
		actor.Name = p.Key.Name
	}
	return actor
}
