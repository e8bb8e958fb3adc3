// Package webhook is Recado's domain model and its rules. It does no I/O and reads no clock: callers pass the time.
//
// # Terms
//
//   - The platform is the application that uses Recado. Each of its customers is a [Workspace].
//   - The catalog is the platform's set of [EventType] and [Policy] definitions.
//   - An [Event] is published to one workspace, which gives it the next sequence number (Seq).
//   - A [Subscription] selects events and names the URL of a receiver. Its owner is the [Principal] whose
//     [Permissions] decide whether an event's data is included.
//   - A [Delivery] is one event for one subscription. It is a [Task] in the queue while it is pending, and an
//     [Outcome] once it has succeeded, failed or been skipped.
//   - An [Attempt] is one HTTP request of a delivery. The subscription's policy gives the retry schedule, and says
//     when its [Health] causes a pause.
//   - A redelivery is one more attempt of one delivery, on request. A recovery is a [Job] that queues a range of
//     failed or skipped deliveries again.
//   - An ordering key groups the events that an ordered subscription sends in sequence. Only the first task of a key
//     is due; the others are held.
//
// An int64 field named Workspace or Subscription holds that record's Key.
//
// # Rules
//
//   - Which event types a subscription gets: [MatchesPattern] and [EventType.IsInPlan].
//   - Who gets an event's data: [DataOmissionReason] and [RedactionReason].
//   - A subscription's state: [DeriveState].
//   - What is deleted, and when: [Retention].
//
// The subpackages implement retries and pausing (retry), wire formats (format), CEL filters (filter) and JSON Schema
// validation (schema).
package webhook
