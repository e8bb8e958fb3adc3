package store

import "time"

// SessionKind is the purpose of a session's token.
type SessionKind string

// The kinds of session.
const (
	SessionLink     SessionKind = "link" // can be exchanged once for a member's session
	SessionMember   SessionKind = "member"
	SessionOperator SessionKind = "operator"
)

// Session is a login session of the panel, or a single-use link to one.
type Session struct {
	TokenHash             []byte
	Kind                  SessionKind
	Workspace             int64
	MemberID              string
	EncryptedAdminKeyHash []byte // encrypted; set for an operator, also when acting as a member
	ExpiresAt             time.Time
}

var sessions = newTable("sessions", "token_hash", "kind workspace member_id admin_key expires_at",
	func(s *Session) []any {
		return []any{&s.TokenHash, &s.Kind, &s.Workspace, &s.MemberID, &s.EncryptedAdminKeyHash, &s.ExpiresAt}
	})

// AddSession stores a new session.
func (tx *Tx) AddSession(session *Session) { sessions.insert(tx, session) }

// GetSession returns a session that has not expired.
func (r Reader) GetSession(kind SessionKind, tokenHash []byte, now time.Time) (*Session, error) {
	return sessions.queryOne(r, "WHERE token_hash = $1 AND kind = $2 AND expires_at > $3", tokenHash, kind, now)
}

// DeleteSession returns ErrNotFound if there is none. Of concurrent transactions, only one succeeds.
func (tx *Tx) DeleteSession(tokenHash []byte) error {
	return tx.deleteOne(`DELETE FROM sessions WHERE token_hash = $1`, tokenHash)
}

// DeleteMemberSessions removes a member's sessions and unused links.
func (tx *Tx) DeleteMemberSessions(workspace int64, memberID string) {
	tx.exec(`DELETE FROM sessions WHERE workspace = $1 AND member_id = $2`, workspace, memberID)
}
