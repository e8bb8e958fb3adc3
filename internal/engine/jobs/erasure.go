package jobs

import (
	"maps"
	"slices"

	"github.com/recado-dev/recado/internal/storage/store"
)

// maxScrubScanEvents is how many events one batch of a scrub_type job examines.
const maxScrubScanEvents = 5000

// lockSubscriptions locks all of the workspace's subscriptions, and returns their keys. With invalidate, the scheduler
// drops the events that it holds, and the results of attempts in flight are checked for echoes of removed data.
func (s *step) lockSubscriptions(invalidate bool) ([]int64, error) {
	subscriptions, err := s.tx.ListSubscriptionKeys(s.job.Workspace)
	if err != nil {
		return nil, err
	}
	health, err := s.tx.LockHealth(subscriptions...)
	if err == nil && invalidate {
		s.state.RecordErasure()
		for _, h := range health {
			h.ErasureRevision = s.state.ErasureRevision
		}
		s.tx.SaveHealth(slices.Collect(maps.Values(health))...)
	}
	return subscriptions, err
}

func (s *step) eraseEvents() (stepResult, error) {
	subscriptions, err := s.lockSubscriptions(s.job.CursorSeq == 0)
	if err != nil {
		return stepWaiting, err
	}
	seqs, err := s.tx.FindResourceEvents(s.job.Workspace, s.job.Erasure(), s.job.CursorSeq, MaxBatchEvents)
	if len(seqs) > 0 {
		s.tx.EraseEvents(s.job.Workspace, subscriptions, seqs)
		s.job.CursorSeq = seqs[len(seqs)-1]
	}
	if len(seqs) < MaxBatchEvents {
		s.state.IncrementRevision() // so that cached configurations drop the job
		return stepFinished, err
	}
	return stepAdvanced, err
}

// scrubEventType removes the stored data of a sensitive event type, workspace by workspace. It stops early if the type
// is no longer sensitive.
func (s *step) scrubEventType() (stepResult, error) {
	eventType, err := s.tx.GetEventType(s.job.EventType)
	if eventType == nil || !eventType.Sensitive {
		return stepFinished, store.IgnoreNotFound(err)
	}
	after := s.job.CursorSeq
	through := min(max(after, s.state.PrunedSeq)+maxScrubScanEvents, s.state.LastSeq)
	seqs, err := s.tx.FindEventsWithData(s.job.Workspace, eventType.Name, after, through, MaxBatchEvents)
	if err != nil {
		return stepWaiting, err
	}
	if len(seqs) > 0 {
		subscriptions, err := s.lockSubscriptions(true)
		if err != nil {
			return stepWaiting, err
		}
		s.tx.ScrubEvents(s.job.Workspace, subscriptions, seqs)
	}
	if len(seqs) == MaxBatchEvents {
		through = seqs[len(seqs)-1]
	}
	if through < s.state.LastSeq {
		s.job.CursorSeq = through
		return stepAdvanced, nil
	}
	next, err := s.tx.ListWorkspaceKeys(s.job.Workspace, 1)
	if len(next) == 0 {
		return stepFinished, err
	}
	s.job.Workspace, s.job.CursorSeq = next[0], 0
	return stepAdvanced, nil
}
