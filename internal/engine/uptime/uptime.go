// Package uptime tracks downtime: the intervals in which no node was sending. Downtime counts neither toward a
// subscription's failure duration nor toward the expiry of its backlog.
package uptime

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/recado-dev/recado/internal/clock"
	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/webhook"
)

const (
	sampleInterval = 500 * time.Millisecond
	// A longer interval between samples, or a larger clock step, is downtime.
	maxSampleInterval = 2 * time.Second
	// saveInterval bounds how much uptime is recorded as downtime after a crash.
	saveInterval = 15 * time.Second
	saveTimeout  = 2 * time.Second
	maxDowntimes = 1000
)

// sample is a reading of the service clock and the monotonic clock.
type sample struct {
	clockTime    time.Time
	monotonic    time.Time
	totalAdvance time.Duration // Clock.TotalAdvance; simulated time counts as uptime
}

// Tracker is safe for concurrent use.
type Tracker struct {
	store   *store.Store
	clock   *clock.Clock
	log     *slog.Logger
	canSend func() bool

	mu         sync.Mutex
	lastSample sample // the latest sample at which this node could send
	stored     webhook.Downtimes
	unsaved    webhook.Downtimes // of this node; other nodes may have been sending
}

// New returns a Tracker, which treats all earlier time as downtime until Run has read the database.
func New(s *store.Store, clk *clock.Clock, canSend func() bool, log *slog.Logger) *Tracker {
	t := &Tracker{store: s, clock: clk, log: log, canSend: canSend}
	t.lastSample = t.readClocks()
	t.unsaved = webhook.Downtimes{{Start: time.UnixMilli(0), End: t.lastSample.clockTime}}
	return t
}

func (t *Tracker) readClocks() sample {
	for {
		totalAdvance := t.clock.TotalAdvance()
		if now := t.clock.Now(); totalAdvance == t.clock.TotalAdvance() {
			return sample{clockTime: now, monotonic: time.Now(), totalAdvance: totalAdvance}
		}
	}
}

// GetDowntimes returns the current clock time and the downtimes up to it, including any clock step that the returned
// time reflects. Time that is not known to be uptime counts as downtime.
func (t *Tracker) GetDowntimes() (time.Time, webhook.Downtimes) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := t.readClocks()
	ongoing := t.recordSample(now)
	return now.clockTime, slices.Concat(t.stored, t.unsaved, ongoing)
}

// recordSample appends any downtime since lastSample to unsaved. If the node cannot send, it records nothing and
// returns that downtime as ongoing.
func (t *Tracker) recordSample(now sample) (ongoing webhook.Downtimes) {
	uptime := now.totalAdvance - t.lastSample.totalAdvance
	if elapsed := now.monotonic.Sub(t.lastSample.monotonic); elapsed <= maxSampleInterval {
		uptime += elapsed
	}
	if start := t.lastSample.clockTime.Add(uptime); now.clockTime.Sub(start) > maxSampleInterval {
		ongoing = webhook.Downtimes{{Start: start, End: now.clockTime}}
	}
	if !t.canSend() {
		return ongoing
	}
	t.lastSample = now
	t.unsaved = append(t.unsaved, ongoing...)
	return nil
}

// Run takes samples until ctx is done, and saves the result in the database for other nodes and for restarts.
func (t *Tracker) Run(ctx context.Context) {
	var saved sample
	for running := true; ; running = clock.Sleep(ctx, sampleInterval) {
		t.mu.Lock()
		t.recordSample(t.readClocks())
		last, unsaved := t.lastSample, slices.Clone(t.unsaved)
		t.mu.Unlock()
		if !running || len(unsaved) > 0 || last.clockTime.Sub(saved.clockTime).Abs() >= saveInterval {
			if err := t.saveUptime(ctx, saved.clockTime, last.clockTime, unsaved); err == nil {
				saved = last
			} else {
				t.log.Debug("cannot save the uptime; retrying", "error", err)
			}
		}
		if !running {
			return
		}
	}
}

func (t *Tracker) saveUptime(ctx context.Context, savedAt, now time.Time, unsaved webhook.Downtimes) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), saveTimeout)
	defer cancel()
	var stored webhook.Downtimes
	err := t.store.Write(ctx, func(tx *store.Tx) error {
		aliveAt, err := tx.LockUptime()
		if err != nil {
			return err
		}
		candidates := unsaved
		if webhook.IsInFuture(savedAt, aliveAt) { // another node moved aliveAt back, so this clock may be ahead
			candidates = slices.Concat(webhook.Downtimes{{Start: aliveAt, End: savedAt}}, unsaved)
		}
		for _, downtime := range candidates {
			downtime.Start = webhook.LaterOf(downtime.Start, aliveAt)
			if downtime.End.After(downtime.Start) {
				tx.AddDowntime(downtime, maxDowntimes)
				aliveAt = downtime.End
			}
		}
		if now.After(aliveAt) || webhook.IsInFuture(aliveAt, now) {
			aliveAt = now
		}
		tx.SaveUptime(aliveAt)
		stored, err = tx.ListDowntimes()
		return err
	})
	if err == nil {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.stored, t.unsaved = stored, t.unsaved[len(unsaved):]
	}
	return err
}
