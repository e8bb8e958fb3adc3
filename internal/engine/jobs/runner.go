// Package jobs runs the stored jobs that complete a pause, a recovery, an erasure or a deletion. A job advances in
// steps: small, throttled transactions that do not delay live writes.
package jobs

import (
	"context"
	"iter"
	"log/slog"
	"time"

	"github.com/recado-dev/recado/internal/clock"
	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/webhook"
)

const (
	// pollInterval bounds how long a job added by another node goes unnoticed.
	pollInterval = time.Second
	// maxRecoveryStepsPerRound is for each workspace, however many recoveries it has started.
	maxRecoveryStepsPerRound = 4
	// The bounds of the exponential backoff of a job that is waiting. A job that fails gets maxBackoff.
	minBackoff, maxBackoff = 10 * time.Millisecond, 2 * time.Second
)

// Runner runs the jobs of all workspaces while its node is the leader.
type Runner struct {
	Store    *store.Store
	Clock    *clock.Clock
	Log      *slog.Logger
	IsLeader func() bool
	// StateGracePeriod is how long the state row of a deleted workspace is kept: ClusterStateGracePeriod if other nodes
	// poll it, and otherwise zero.
	StateGracePeriod time.Duration
}

type backoff struct {
	until time.Time
	delay time.Duration
}

// Run gives each job one step, round-robin, until ctx is done.
func (r *Runner) Run(ctx context.Context) {
	backoffs := map[int64]backoff{} // by job ID
	for {
		nextRoundAt := time.Now().Add(pollInterval)
		nextBackoffs := map[int64]backoff{}
		recoveryCounts := map[int64]int{} // by workspace
		for job := range r.listJobs(ctx) {
			jobBackoff := backoffs[job.ID]
			isDue := !jobBackoff.until.After(time.Now())
			if isDue && job.Kind == webhook.JobRecover {
				recoveryCounts[job.Workspace]++
				isDue = recoveryCounts[job.Workspace] <= maxRecoveryStepsPerRound
			}
			if isDue {
				jobBackoff = r.runStep(ctx, job, jobBackoff.delay)
			}
			nextBackoffs[job.ID] = jobBackoff
			if jobBackoff.until.Before(nextRoundAt) {
				nextRoundAt = jobBackoff.until
			}
		}
		backoffs = nextBackoffs
		select {
		case <-time.After(time.Until(nextRoundAt)):
		case <-r.Store.JobAdded:
		case <-ctx.Done():
			return
		}
	}
}

// listJobs yields the unfinished jobs while this node is the leader. A failed read is retried in the next round.
func (r *Runner) listJobs(ctx context.Context) iter.Seq[*webhook.Job] {
	return func(yield func(*webhook.Job) bool) {
		for afterID := int64(0); r.IsLeader(); {
			page, _ := r.Store.Read(ctx).ListJobs(afterID, MaxBatchRows)
			for _, job := range page {
				if ctx.Err() != nil || !yield(job) {
					return
				}
				afterID = job.ID
			}
			if len(page) < MaxBatchRows {
				return
			}
		}
	}
}

// runStep runs one step of a job, and returns the backoff before its next step.
func (r *Runner) runStep(ctx context.Context, listed *webhook.Job, previousDelay time.Duration) backoff {
	result := stepFinished
	err := WriteWorkspaceBatch(ctx, r.Store, listed.Workspace, func(tx *store.Tx, state *webhook.WorkspaceState) error {
		job, err := tx.GetJob(listed.ID) // read again under the lock, since another node may have advanced it
		if err != nil || job.Workspace != listed.Workspace {
			return store.IgnoreNotFound(err)
		}
		next := step{tx: tx, state: state, job: job, now: r.Clock.Now(), stateGracePeriod: r.StateGracePeriod}
		if result, err = next.run(); err != nil {
			return err
		}
		switch result {
		case stepFinished:
			tx.DeleteJob(job.ID)
		case stepAdvanced:
			tx.SaveJob(job)
		case stepWaiting:
		}
		return nil
	})
	if err != nil && ctx.Err() == nil {
		r.Log.Warn("background job failed; retrying", "kind", listed.Kind, "error", err)
		previousDelay = maxBackoff
	}
	if err == nil && result != stepWaiting {
		return backoff{}
	}
	delay := min(max(2*previousDelay, minBackoff), maxBackoff)
	return backoff{until: time.Now().Add(delay), delay: delay}
}
