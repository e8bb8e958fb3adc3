// Package outboxrelay publishes the rows of the platform's outbox tables as events.
//
// A row is deleted only after its event is on disk, and the event's id is derived from the row. After a failure between
// the two steps, the row is read again and deduplicated by that id.
package outboxrelay

import (
	"cmp"
	"context"
	"crypto/x509"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/recado-dev/recado/internal/clock"
	"github.com/recado-dev/recado/internal/engine/ingest"
	"github.com/recado-dev/recado/internal/storage/store"
)

const (
	// The bounds of the exponential backoff between polls of an empty outbox.
	minPollInterval, maxPollInterval = 10 * time.Millisecond, 50 * time.Millisecond
	errorRetryDelay                  = time.Second
	// Row level security makes a table appear empty, so access is also checked while polling succeeds.
	accessCheckInterval = 10 * time.Second
)

// EventParser decodes the event column of a row, which has the same JSON as a publish request.
type EventParser func([]byte) (*ingest.EventRequest, error)

// Options configures a Relay.
type Options struct {
	Store      *store.Store
	Publisher  *ingest.Publisher
	ParseEvent EventParser
	Clock      *clock.Clock
	Log        *slog.Logger
	Roots      *x509.CertPool // for verifying the database's certificate; nil is the system's
}

// Relay drains one outbox. It is safe for concurrent use.
type Relay struct {
	options  Options
	table    *table
	writeErr atomic.Pointer[error] // set while this node's DELETE or UPDATE fails or has no effect
}

// New validates address. It connects lazily, so that an unavailable outbox cannot prevent startup.
func New(address string, options Options) (*Relay, error) {
	t, err := openTable(address, options.Roots)
	if err != nil {
		return nil, err
	}
	options.Log = options.Log.With("outbox", t.name)
	return &Relay{options: options, table: t}, nil
}

// Name identifies the database, without its password.
func (r *Relay) Name() string { return r.table.name }

// LeaseName returns the name of the lease shared by the nodes that drain the same table.
func (r *Relay) LeaseName() string {
	return strings.TrimSpace("outbox/" + r.table.name + " " + r.table.host)
}

// Close must not be called before Run has returned.
func (r *Relay) Close() {
	_ = r.table.db.Close() // nothing is left to write
}

// Run drains the outbox while isLeader reports true, until ctx is done. It retries after any database failure.
func (r *Relay) Run(ctx context.Context, isLeader func() bool) {
	d := &drainer{Relay: r, isLeader: isLeader, accepted: map[uuid.UUID]bool{}, notifiedReasons: map[uuid.UUID]string{}}
	var accessCheckedAt time.Time
	var isFailing bool
	for delay := time.Duration(0); clock.Sleep(ctx, delay); {
		if !isLeader() {
			d.reset()
			delay = maxPollInterval
			continue
		}
		delay = min(max(2*delay, minPollInterval), maxPollInterval)
		_, found, err := r.table.getOldestPendingTime(ctx)
		isReadable := err == nil
		if found {
			delay = minPollInterval
			err = d.drain(ctx)
		} else if isReadable {
			d.reset()
		}
		now := r.options.Clock.Now()
		if isReadable && (err != nil || isFailing || now.Sub(accessCheckedAt).Abs() >= accessCheckInterval) {
			accessCheckedAt = now
			err = cmp.Or(r.table.checkAccess(ctx), err) // the access error includes its remediation
		}
		switch {
		case err == nil && isFailing:
			r.options.Log.Info("the outbox is being drained again")
		case err != nil && ctx.Err() == nil:
			delay = errorRetryDelay
			// The logger throttles by message, so the start of an outage has its own, which retries cannot suppress.
			message := "cannot drain the outbox; its rows stay pending"
			if isFailing {
				message = "outbox retry failed"
			}
			r.options.Log.Warn(message, "error", r.table.addRemediation(err))
		}
		isFailing = err != nil
	}
}
