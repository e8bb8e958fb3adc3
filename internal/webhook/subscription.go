package webhook

import (
	"time"
)

// FormatName identifies a wire format: the body, headers and signatures of a request. See package format.
type FormatName string

// The built-in formats.
const (
	FormatNotice FormatName = "notice"
	FormatObject FormatName = "object"
)

// Mask replaces a stored password or header value wherever it is shown.
const Mask = "***"

// DefaultConcurrency is the default of Limits.Concurrency.
const DefaultConcurrency = 64

// Subscription is a receiver's URL and the rules for which of a workspace's events are sent to it, and how.
type Subscription struct {
	Key           int64 // the internal primary key, never reused
	Workspace     int64
	ID            string   // the public UUID
	URL           string   // with any password masked
	EventPatterns []string // event type patterns; see MatchesPattern
	Description   string
	Enabled       bool
	IncludeData   bool
	Format        FormatName
	Policy        string // the name of a Policy
	Filter        string // a CEL expression, or empty
	Limits        Limits
	Ordered       bool      // events with the same ordering key are sent one at a time, in sequence
	Owner         Principal // whose permissions decide whether data is sent
	Credentials   Credentials

	PausedAt     time.Time
	PausedReason PauseReason
	// Generation is incremented by Stop. Tasks of an older generation are reported as skipped with StopReason, so the cost
	// of stopping does not depend on the backlog.
	Generation int64
	StopReason SkipReason

	CreatedSeq int64 // the workspace's LastSeq when the subscription was created
	ChangedSeq int64 // the workspace's LastSeq when its matching rules last changed
	CreatedAt  time.Time
	UpdatedAt  time.Time
}

// Limits bounds the load on a subscription's receiver.
type Limits struct {
	Rate        float64 // attempts per second; 0 is unlimited
	Concurrency int     // attempts in flight
}

// Credentials is the part of a subscription that is stored encrypted.
type Credentials struct {
	Secrets  []Secret          `json:"secrets"` // newest first
	Headers  map[string]string `json:"headers,omitempty"`
	Password string            `json:"password,omitempty"`
}

// IsPaused reports whether the subscription's policy has paused it.
func (s *Subscription) IsPaused() bool { return !s.PausedAt.IsZero() }

// Stop skips all queued deliveries by starting a new generation. It returns the job that writes their outcomes.
func (s *Subscription) Stop(reason SkipReason, now time.Time) *Job {
	job := &Job{
		Workspace: s.Workspace, Subscription: s.Key, Kind: JobSkip,
		Generation: s.Generation, Reason: reason, CreatedAt: now,
	}
	s.Generation++
	s.StopReason = reason
	return job
}
