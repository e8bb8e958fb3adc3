package webhook

import (
	"encoding/hex"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
)

// Status is the state of a delivery.
type Status string

// The delivery statuses.
const (
	StatusPending   Status = "pending"
	StatusSucceeded Status = "succeeded"
	StatusFailed    Status = "failed"
	StatusSkipped   Status = "skipped"
)

// SkipReason is why a delivery was skipped: ended without being sent or retried. It can still be recovered.
type SkipReason string

// The skip reasons.
const (
	SkipPaused      SkipReason = "paused"       // the subscription was paused
	SkipDisabled    SkipReason = "disabled"     // the subscription was disabled
	SkipFilterError SkipReason = "filter_error" // the filter failed to evaluate
	SkipExpired     SkipReason = "expired"      // it had no attempt for a whole retention period
)

// ManualGeneration is the Task.Generation of a test or a redelivery, which has one attempt and is sent even while the
// subscription is paused.
const ManualGeneration = 0

// MaxTime is the DueAt of a held task (see [Task.IsHeld]). Elsewhere it means "never".
var MaxTime = time.Date(9999, time.January, 1, 0, 0, 0, 0, time.UTC)

// TaskID identifies a task within its subscription.
type TaskID struct {
	Seq          int64 // the event's sequence number
	RedeliveryID int64 // 0 for the original delivery, and unique for each redelivery
}

// Task is a row of the queue: the next attempt of a pending delivery.
type Task struct {
	TaskID
	Workspace    int64
	Subscription int64
	Generation   int64 // the subscription's Generation when the task was queued, or ManualGeneration
	// Version is 0 at publishing and random after any update. A result is written only if Version is unchanged.
	Version              int64
	DueAt                time.Time
	AttemptCount         int    // attempts made so far in the current retry schedule
	OrderingKey          string // empty unless the subscription is ordered
	RedeliveredAttemptID int64  // the ID of the attempt that a redelivery repeats, or 0
	Size                 int    // the event's Size, so that memory can be reserved before the event is read
	Recovered            bool   // the task is part of a recovery
}

// NewTaskVersion returns a random non-zero value for Task.Version or TaskID.RedeliveryID.
func NewTaskVersion() int64 { return rand.Int64() | 1 } //nolint:gosec // it must be unique, not unpredictable

// NewTask returns the task for an event's first attempt. sub must be enabled and not paused.
// A task with an ordering key starts held; the store releases the first task of each key.
func NewTask(sub *Subscription, event *Event, size int, now time.Time) Task {
	task := Task{
		TaskID: TaskID{Seq: event.Seq}, Workspace: sub.Workspace, Subscription: sub.Key,
		Generation: sub.Generation, DueAt: now, Size: size,
	}
	if sub.Ordered {
		task.OrderingKey = event.EffectiveOrderingKey()
		if task.OrderingKey != "" {
			task.DueAt = MaxTime
		}
	}
	return task
}

// IsManual reports whether the task is a test or a redelivery.
func (t *Task) IsManual() bool { return t.Generation == ManualGeneration }

// IsHeld reports whether the task is blocked by an earlier task with the same ordering key.
func (t *Task) IsHeld() bool { return t.DueAt.Equal(MaxTime) }

// Outcome is the final status of a delivery. While a task for the delivery is queued, the status is pending instead.
type Outcome struct {
	Subscription   int64
	Seq            int64
	Status         Status
	SkipReason     SkipReason
	FirstAttemptID int64 // the ID of the first attempt if that succeeded, otherwise 0
	// UndeliveredAt is when the delivery failed or was skipped. It is zero for a test event.
	UndeliveredAt time.Time
}

// SkippedOutcome returns the outcome of a task that is skipped at now.
func (t *Task) SkippedOutcome(reason SkipReason, now time.Time) *Outcome {
	return &Outcome{
		Subscription: t.Subscription, Seq: t.Seq, Status: StatusSkipped, SkipReason: reason, UndeliveredAt: now,
	}
}

// Delivery is one event for one subscription, with its current status. Event is loaded without Data.
type Delivery struct {
	Event      Event
	Size       int // the event's Size, including Data
	Status     Status
	SkipReason SkipReason
	DueAt      time.Time // of the next attempt, while Status is pending
}

const deliveryIDPrefix = "dlv_"

// DeliveryID returns the public ID of a delivery, which encodes its subscription's ID and its event's sequence number.
func DeliveryID(subscriptionID string, seq int64) string {
	return deliveryIDPrefix + strings.ReplaceAll(subscriptionID, "-", "") + strconv.FormatInt(seq, 36)
}

// ParseDeliveryID is the inverse of DeliveryID.
func ParseDeliveryID(text string) (subscriptionID string, seq int64, ok bool) {
	digits, found := strings.CutPrefix(text, deliveryIDPrefix)
	uuidLength := hex.EncodedLen(len(uuid.Nil))
	if !found || len(digits) <= uuidLength {
		return "", 0, false
	}
	id, idErr := uuid.Parse(digits[:uuidLength])
	seq, seqErr := strconv.ParseInt(digits[uuidLength:], 36, 64)
	return id.String(), seq, idErr == nil && seqErr == nil && seq > 0
}
