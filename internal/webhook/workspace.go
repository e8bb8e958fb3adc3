package webhook

import (
	"net/netip"
	"time"
)

// SystemWorkspaceID is the ID of the built-in workspace that receives events about the other workspaces.
const SystemWorkspaceID = "_system"

// ShardCount is the number of shards. A shard is a group of workspaces for which one node at a time sends.
const ShardCount = 64

// ShardOf returns the shard of the workspace with that key.
func ShardOf(workspace int64) int { return int(workspace % ShardCount) }

// Workspace is one customer of the platform, and the unit of isolation.
type Workspace struct {
	Key              int64  // the internal primary key, never reused
	ID               string // chosen by the platform
	Name             string
	Livemode         bool   // false for a test environment; copied into each envelope
	Plan             string // restricts the event types; see EventType.Plans
	MaxSubscriptions int
	AllowNetworks    []netip.Prefix // non-public networks that its receivers may be in
	AllowHTTP        bool           // public receivers may use http
	CreatedAt        time.Time
	UpdatedAt        time.Time
}

// NewWorkspace returns a workspace with the defaults.
func NewWorkspace(id string, now time.Time) *Workspace {
	return &Workspace{ID: id, Livemode: true, MaxSubscriptions: 100, CreatedAt: now, UpdatedAt: now}
}

// WorkspaceState is a workspace's small, frequently written row. Every transaction that changes the workspace or
// publishes to it locks this row first, and every node polls these rows to detect changes.
type WorkspaceState struct {
	Workspace       int64
	Revision        int64     // incremented by every configuration change
	RoutingRevision int64     // the revision at which matching or sending last changed
	ErasureRevision int64     // the revision of the last erasure
	LastSeq         int64     // the sequence number of the last event
	PrunedSeq       int64     // the highest sequence number that retention has deleted
	WakeupCount     int64     // incremented when deliveries become due other than by publishing
	LastAcceptedAt  time.Time // of the last event; decreases only at a ClockReset, which allows binary search
}

// IncrementRevision records a configuration change.
func (s *WorkspaceState) IncrementRevision() { s.Revision++ }

// InvalidateRouting records a change to matching or sending, which invalidates matches made at an earlier revision.
func (s *WorkspaceState) InvalidateRouting() {
	s.IncrementRevision()
	s.RoutingRevision = s.Revision
}

// RecordErasure records that data was removed, so that no event loaded at an earlier revision is sent.
func (s *WorkspaceState) RecordErasure() {
	s.IncrementRevision()
	s.ErasureRevision = s.Revision
}

// AssignSeq sets the event's Seq and AcceptedAt.
func (s *WorkspaceState) AssignSeq(event *Event, now time.Time) {
	s.LastSeq++
	s.LastAcceptedAt = LaterOf(now.Truncate(time.Millisecond), s.LastAcceptedAt)
	event.Seq, event.AcceptedAt = s.LastSeq, s.LastAcceptedAt
}
