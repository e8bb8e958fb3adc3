package jobs

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/recado-dev/recado/internal/apperror"
	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/webhook"
)

const (
	// A recovery waits while its subscription has maxRecoveryBacklog due tasks, so that live events are not starved.
	maxRecoveryBacklog = 2000
	// maxRecoveriesPerSubscription bounds the unfinished ones, since each costs a periodic write transaction.
	maxRecoveriesPerSubscription = 10
)

// StartRecovery starts a recover job for a live subscription. The caller has locked both sub and state.
func StartRecovery(tx *store.Tx, state *webhook.WorkspaceState, sub *webhook.Subscription, job *webhook.Job) error {
	job.Kind = webhook.JobRecover
	job.Workspace, job.Subscription, job.Generation = sub.Workspace, sub.Key, sub.Generation
	job.AfterSeq = job.CursorSeq
	if sub.Ordered {
		job.Phase = webhook.PhaseQueueKeyed
	}
	return Start(tx, state, job, job.CreatedAt)
}

// checkRecoveryLimit enforces maxRecoveriesPerSubscription behind a slow receiver.
func checkRecoveryLimit(tx *store.Tx, job *webhook.Job) error {
	running, err := tx.ListWorkspaceJobs(job.Workspace, webhook.JobRecover)
	running = slices.DeleteFunc(running, func(other *webhook.Job) bool {
		return other.Subscription != job.Subscription || other.Generation != job.Generation
	})
	if len(running) >= maxRecoveriesPerSubscription {
		return apperror.NewError(apperror.CodeConflict,
			"%d recoveries of this subscription are still running; wait for one to finish", maxRecoveriesPerSubscription)
	}
	return err
}

// recoverDeliveries runs one batch of a recovery. If that completes a phase, it continues with the next phase.
func (s *step) recoverDeliveries() (stepResult, error) {
	sub, _, err := LockSubscription(s.tx, s.job.Subscription)
	if err != nil {
		return stepFinished, store.IgnoreNotFound(err)
	}
	if sub.Generation != s.job.Generation {
		s.job.Phase, s.job.CursorSeq = webhook.PhaseInterrupted, s.job.RemainingAfterSeq()
	}
	for job := s.job; ; {
		switch job.Phase {
		case webhook.PhaseInterrupted:
			hasMore, err := s.renewUnqueuedDeliveries(sub)
			return toStepResult(hasMore), err
		case webhook.PhaseQueueKeyed:
			if hasMore, err := s.queueDeliveries(sub); hasMore || err != nil {
				return stepAdvanced, err
			}
			job.Phase, job.CursorSeq = webhook.PhaseReleaseNewer, job.ThroughSeq
			job.ReleaseThroughSeq = s.state.LastSeq
		case webhook.PhaseReleaseNewer:
			if hasMore, err := s.releaseNewerKeys(); hasMore || err != nil {
				return stepAdvanced, err
			}
			job.Phase, job.CursorSeq = webhook.PhaseReleaseKeyed, job.AfterSeq
		case webhook.PhaseQueueAll, webhook.PhaseReleaseKeyed:
			dueCount, err := s.tx.CountDueTasks(sub.Key, sub.Generation, s.now, maxRecoveryBacklog)
			if err != nil || dueCount == maxRecoveryBacklog {
				return stepWaiting, err
			}
			hasMore, err := s.queueDeliveries(sub)
			return toStepResult(hasMore), err
		default:
			return stepWaiting, fmt.Errorf("job %d has the unknown phase %q", job.ID, job.Phase)
		}
		if job.ID != 0 {
			s.tx.SaveJob(job) // the ordering barrier is read from the stored phase
		}
	}
}

// releaseNewerKeys releases the ordering keys of newer tasks, which the job's barrier held while it was queueing.
func (s *step) releaseNewerKeys() (hasMore bool, err error) {
	tasks, err := s.tx.ListTasksInRange(s.job.Subscription, s.job.CursorSeq, s.job.ReleaseThroughSeq, MaxBatchRows)
	if len(tasks) == 0 {
		return false, err
	}
	s.job.CursorSeq = tasks[len(tasks)-1].Seq
	s.tx.ReleaseOrderingHeads(tasks, s.now)
	s.state.WakeupCount++
	return len(tasks) == MaxBatchRows, nil
}

// renewUnqueuedDeliveries restarts the retention period of the deliveries that an interrupted recovery did not queue.
func (s *step) renewUnqueuedDeliveries(sub *webhook.Subscription) (hasMore bool, err error) {
	query := store.DeliveryQuery{
		AfterSeq: s.job.CursorSeq, ThroughSeq: s.job.ThroughSeq, Ascending: true, Limit: MaxBatchRows,
		Statuses: []webhook.Status{webhook.StatusFailed, webhook.StatusSkipped},
	}
	deliveries, err := s.tx.ListDeliveries(sub, query)
	var seqs []int64
	for _, delivery := range deliveries {
		s.job.CursorSeq = delivery.Event.Seq
		if s.job.SelectsDelivery(delivery) {
			seqs = append(seqs, delivery.Event.Seq)
		}
	}
	if len(seqs) > 0 {
		s.tx.RenewUndelivered(sub.Key, seqs, s.now)
	}
	return len(deliveries) == MaxBatchRows, err
}

// queueDeliveries queues the next batch of the deliveries that the job's phase selects, with a new retry schedule.
func (s *step) queueDeliveries(sub *webhook.Subscription) (hasMore bool, err error) {
	job := s.job
	through := job.ThroughSeq
	var queued []*webhook.Task
	if job.Phase == webhook.PhaseReleaseKeyed {
		// Most of the range is in the queue by now, so its rows bound the batch.
		if queued, err = s.tx.ListTasksInRange(sub.Key, job.CursorSeq, through, MaxBatchRows); err != nil {
			return false, err
		} else if len(queued) == MaxBatchRows {
			through = queued[MaxBatchRows-1].Seq
		}
	}
	deliveries, err := s.tx.ListDeliveries(sub, store.DeliveryQuery{
		AfterSeq: job.CursorSeq, ThroughSeq: through, Statuses: job.Statuses, Ascending: true, Limit: MaxBatchRows,
	})
	if err != nil {
		return false, err
	} else if len(deliveries) == MaxBatchRows {
		through = deliveries[MaxBatchRows-1].Event.Seq
	}
	ordering := *sub
	ordering.Ordered = sub.Ordered || job.Phase != webhook.PhaseQueueAll // as it was when the job started
	var tasks []*webhook.Task
	for _, delivery := range deliveries {
		task := webhook.NewTask(&ordering, &delivery.Event, delivery.Size, s.now)
		task.Version, task.Recovered = webhook.NewTaskVersion(), true
		if job.WillQueue(delivery) && (job.Phase != webhook.PhaseQueueKeyed || task.IsHeld()) {
			tasks = append(tasks, &task)
		}
	}
	if err := s.saveRecoveredTasks(sub, tasks); err != nil {
		return false, err
	}
	if job.Phase != webhook.PhaseQueueKeyed {
		queued = slices.DeleteFunc(queued, func(task *webhook.Task) bool { return task.Seq > through })
		s.tx.ReleaseOrderingHeads(append(queued, tasks...), s.now)
	}
	s.state.WakeupCount++
	job.CursorSeq = through
	return through < job.ThroughSeq, nil
}

// saveRecoveredTasks saves the tasks, replacing any stored task of the same delivery.
func (s *step) saveRecoveredTasks(sub *webhook.Subscription, tasks []*webhook.Task) error {
	stored, err := s.tx.GetStoredTasks(tasks)
	if err != nil || len(tasks) == 0 {
		return err
	}
	pending := map[int64]*webhook.Task{}
	for _, old := range stored {
		if old.Generation == s.job.Generation {
			pending[old.Seq] = old
		}
	}
	seqs := make([]int64, len(tasks))
	for i, task := range tasks {
		seqs[i] = task.Seq
		switch old := pending[task.Seq]; {
		case old == nil:
		case old.AttemptCount == 0: // with another version, a task that the scheduler tracks would be sent twice
			*task = *old
			task.Recovered = true
		case old.IsHeld():
			task.OrderingKey, task.DueAt = old.OrderingKey, old.DueAt
		default: // it stays the head of its ordering key
			task.OrderingKey, task.DueAt = old.OrderingKey, s.now
		}
	}
	s.tx.SaveTasks(tasks...)
	s.tx.DeleteUndelivered(s.job.Subscription, seqs)
	return s.holdLaterHeads(sub, tasks, pending)
}

// holdLaterHeads holds each ordering key head that is later than a recovered task with the same key. previous has the
// rows that tasks replaced, by sequence number.
func (s *step) holdLaterHeads(
	sub *webhook.Subscription, tasks []*webhook.Task, previous map[int64]*webhook.Task,
) error {
	conflicts, err := s.tx.FindHeadConflicts(tasks)
	if len(conflicts) == 0 {
		return err
	}
	policy, err := s.tx.GetPolicy(sub.Policy)
	policy = cmp.Or(policy, webhook.BuiltInPolicies()[sub.Policy], &webhook.Policy{Timeout: webhook.MaxTimeout})
	for _, conflict := range conflicts {
		head := conflict.Head
		// A due head may be in flight, and an ordering key allows one attempt at a time.
		if !cmp.Or(previous[head.Seq], head).DueAt.After(s.now) {
			conflict.Earlier.DueAt = s.now.Add(policy.Timeout)
			s.tx.SaveTasks(conflict.Earlier)
		}
		head.DueAt, head.Version = webhook.MaxTime, webhook.NewTaskVersion()
		s.tx.SaveTasks(head)
	}
	s.state.InvalidateRouting() // the scheduler drops its copies
	return store.IgnoreNotFound(err)
}
