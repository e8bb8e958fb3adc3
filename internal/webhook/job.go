package webhook

import (
	"slices"
	"time"
)

// JobKind identifies the work that a Job does.
type JobKind string

// The job kinds.
const (
	JobSkip              JobKind = "skip"               // records a stopped generation's tasks as skipped
	JobRecover           JobKind = "recover"            // queues failed or skipped deliveries again
	JobErase             JobKind = "erase"              // applies an Erasure to the stored events
	JobScrubType         JobKind = "scrub_type"         // removes the data of a type that became sensitive
	JobPurgeSubscription JobKind = "purge_subscription" // removes the rows of a deleted subscription
	JobPurgeWorkspace    JobKind = "purge_workspace"    // removes the rows of a deleted workspace
)

// RecoveryPhase is the stage that a recover job is in.
type RecoveryPhase string

// A recovery of an unordered subscription has only PhaseQueueAll. That of an ordered one has the next three, in order.
const (
	// PhaseQueueAll queues the deliveries as fast as the receiver consumes them.
	PhaseQueueAll RecoveryPhase = ""
	// PhaseQueueKeyed queues the deliveries that have an ordering key, as held tasks and without throttling. It is a
	// barrier: no keyed task above the cursor becomes due, because an earlier task of its key may not be queued yet.
	PhaseQueueKeyed RecoveryPhase = "queue_keyed"
	// PhaseReleaseNewer releases the keys of the events after the recovered range, which the barrier held.
	PhaseReleaseNewer RecoveryPhase = "release_newer"
	// PhaseReleaseKeyed releases the recovered keys and queues the deliveries without a key, as fast as the receiver
	// consumes them.
	PhaseReleaseKeyed RecoveryPhase = "release_keyed"
	// PhaseInterrupted follows any other phase when the subscription is paused or disabled. Deliveries that were not
	// queued yet get a new retention period, like those that were queued and are now skipped.
	PhaseInterrupted RecoveryPhase = "interrupted"
)

// Job is a bulk operation that is already visible to readers and whose rows are updated in the background, in batches.
type Job struct {
	ID           int64
	Workspace    int64
	Subscription int64
	Kind         JobKind
	Generation   int64      // skip: the generation that ended; recover: that of the new tasks
	Reason       SkipReason // skip
	ResourceType string     // erase
	ResourceID   string     // erase
	EventType    string     // scrub_type
	CursorSeq    int64      // the last sequence number processed
	ThroughSeq   int64      // the last sequence number to process
	CreatedAt    time.Time

	// The remaining fields apply to JobRecover.
	Statuses           []Status // the delivery statuses to recover
	ExceptFilterErrors bool
	Phase              RecoveryPhase
	AfterSeq           int64 // the initial CursorSeq
	ReleaseThroughSeq  int64 // the workspace's LastSeq when the barrier ended
}

// Erasure returns the erasure that an erase job applies.
func (j *Job) Erasure() Erasure {
	return Erasure{ResourceType: j.ResourceType, ResourceID: j.ResourceID, ThroughSeq: j.ThroughSeq}
}

// SelectsDelivery reports whether a recover job sends the delivery again.
func (j *Job) SelectsDelivery(delivery *Delivery) bool {
	return delivery.Event.Type != TypeTest && j.selectsStatus(delivery.Status, delivery.SkipReason)
}

func (j *Job) selectsStatus(status Status, reason SkipReason) bool {
	return slices.Contains(j.Statuses, status) && (!j.ExceptFilterErrors || reason != SkipFilterError)
}

// RemainingAfterSeq returns the sequence number up to which a recover job has nothing left to queue.
func (j *Job) RemainingAfterSeq() int64 {
	if j.Phase == PhaseQueueKeyed || j.Phase == PhaseReleaseNewer {
		return j.AfterSeq
	}
	return j.CursorSeq
}

// CoversOutcome reports whether a recover job may still send the outcome's delivery.
func (j *Job) CoversOutcome(outcome *Outcome) bool {
	return outcome.Subscription == j.Subscription && outcome.Seq > j.RemainingAfterSeq() && outcome.Seq <= j.ThroughSeq &&
		j.selectsStatus(outcome.Status, outcome.SkipReason)
}

// WillQueue reports whether a recover job has still to queue a delivery that is above RemainingAfterSeq.
func (j *Job) WillQueue(delivery *Delivery) bool {
	if j.Phase == PhaseInterrupted {
		return false
	}
	if j.Phase == PhaseQueueAll || delivery.Event.EffectiveOrderingKey() == "" {
		return j.SelectsDelivery(delivery)
	}
	return j.Phase == PhaseQueueKeyed && delivery.Event.Seq > j.CursorSeq && j.SelectsDelivery(delivery)
}
