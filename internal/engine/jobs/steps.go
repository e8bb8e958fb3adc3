package jobs

import (
	"fmt"
	"time"

	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/webhook"
)

// ClusterStateGracePeriod keeps the state row of a deleted workspace until every node's poll has seen it.
const ClusterStateGracePeriod = 10 * time.Minute

type stepResult int

const (
	stepAdvanced stepResult = iota
	stepWaiting             // no progress is possible yet
	stepFinished
)

func toStepResult(hasMore bool) stepResult {
	if hasMore {
		return stepAdvanced
	}
	return stepFinished
}

// step is one batch of a job, in a transaction that has locked the workspace's state.
type step struct {
	tx               *store.Tx
	state            *webhook.WorkspaceState
	job              *webhook.Job
	now              time.Time
	stateGracePeriod time.Duration // see Runner.StateGracePeriod
}

// Start runs a job's first step in the caller's transaction, which completes most jobs, and otherwise stores the job
// for the Runner. The caller has locked state, and must save it.
func Start(tx *store.Tx, state *webhook.WorkspaceState, job *webhook.Job, now time.Time) error {
	// The caller saves state, so this step must not delete its row, even on a single node.
	first := step{tx: tx, state: state, job: job, now: now, stateGracePeriod: ClusterStateGracePeriod}
	result, err := first.run()
	if err != nil || result == stepFinished {
		return err
	}
	if job.Kind == webhook.JobRecover {
		if err := checkRecoveryLimit(tx, job); err != nil {
			return err
		}
	}
	tx.AddJob(job)
	return nil
}

func (s *step) run() (stepResult, error) {
	switch s.job.Kind {
	case webhook.JobSkip:
		return s.skipTasks()
	case webhook.JobRecover:
		return s.recoverDeliveries()
	case webhook.JobErase:
		return s.eraseEvents()
	case webhook.JobScrubType:
		return s.scrubEventType()
	case webhook.JobPurgeSubscription:
		deletedCount, err := s.tx.PurgeSubscription(s.job.Subscription, MaxBatchRows)
		return toStepResult(deletedCount == MaxBatchRows), err
	case webhook.JobPurgeWorkspace:
		return s.purgeWorkspace()
	default:
		return stepWaiting, fmt.Errorf("job %d has the unknown kind %q", s.job.ID, s.job.Kind)
	}
}

// skipTasks replaces the tasks of an ended generation with skipped outcomes. Queries already report them as skipped.
func (s *step) skipTasks() (stepResult, error) {
	if _, _, err := LockSubscription(s.tx, s.job.Subscription); err != nil {
		return stepFinished, store.IgnoreNotFound(err)
	}
	tasks, err := s.tx.ListGenerationTasks(s.job.Subscription, s.job.Generation, MaxBatchRows)
	skipped := make([]*webhook.Outcome, len(tasks))
	for i, task := range tasks {
		skipped[i] = task.SkippedOutcome(s.job.Reason, s.now)
	}
	s.tx.UpsertOutcomes(skipped...)
	s.tx.DeleteTasks(tasks...)
	return toStepResult(len(tasks) == MaxBatchRows), err
}

func (s *step) purgeWorkspace() (stepResult, error) {
	subscriptions, err := s.tx.ListSubscriptionKeys(s.job.Workspace)
	if err != nil {
		return stepWaiting, err
	}
	for _, key := range subscriptions[:min(len(subscriptions), MaxBatchEvents)] {
		s.tx.DeleteSubscription(key)
		s.tx.AddJob(&webhook.Job{
			Workspace: s.job.Workspace, Subscription: key, Kind: webhook.JobPurgeSubscription, CreatedAt: s.now,
		})
	}
	if len(subscriptions) > 0 {
		return stepAdvanced, nil
	}
	deletedCount, err := s.tx.PurgeWorkspace(s.job.Workspace, MaxBatchRows)
	if err != nil || deletedCount == MaxBatchRows {
		return stepAdvanced, err
	}
	if s.stateGracePeriod > 0 && s.now.Sub(s.job.CreatedAt) < s.stateGracePeriod {
		return stepWaiting, nil
	}
	s.tx.DeleteWorkspaceState(s.job.Workspace)
	return stepFinished, nil
}
