package store

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/recado-dev/recado/internal/storage/sqldb"
	"github.com/recado-dev/recado/internal/webhook"
)

var events = newTable("events", "workspace seq",
	`id type version accepted_at created_at resource_type resource_id resource_url author_kind author_id author_name
	via_kind via_name withheld erased ordering_key idempotency_key digest queued plan_check changes data`,
	func(e *webhook.Event) []any {
		return []any{
			&e.Workspace, &e.Seq, &e.ID, &e.Type, &e.Version, &e.AcceptedAt, &e.CreatedAt, &e.ResourceType, &e.ResourceID,
			&e.ResourceURL, &e.Author.Kind, &e.Author.ID, &e.Author.Name, &e.Author.ViaKind, &e.Author.ViaName,
			&e.OmissionReason, &e.Erased, &e.OrderingKey, &e.IdempotencyKey, &e.Digest, &e.QueuedCount, &e.PlanCheck,
			&e.Changes, &e.Data,
		}
	})

// selectEventMetadata selects events without their changes and data.
var selectEventMetadata = strings.Replace(events.selectSQL, "events.changes, events.data", "NULL, NULL", 1)

// storedSize approximates webhook.Event.Size in SQL. Neither database reads a value to get its length.
const storedSize = `512 + coalesce(length(events.data), 0) + coalesce(length(events.changes), 0)`

// IngestSnapshot is what ingestion reads under lock before it accepts events.
type IngestSnapshot struct {
	States          map[int64]*webhook.WorkspaceState
	CatalogRevision int64
	// ExistingEvents holds the metadata of the stored events that have one of the requested ids or idempotency keys.
	ExistingEvents []*webhook.Event
}

// LockForIngest locks the workspace states, and looks up stored events with the ids of byID or the idempotency keys of
// byIdempotencyKey. Unless waitForLocks is set, it skips the states that another node has locked.
func (tx *Tx) LockForIngest(
	workspaces []int64, waitForLocks bool, byID, byIdempotencyKey []*webhook.Event,
) (IngestSnapshot, error) {
	var snapshot IngestSnapshot
	var locked []*webhook.WorkspaceState
	lock := workspaceStates.selectSQL + lockWorkspaceStates
	if !waitForLocks {
		lock += " SKIP LOCKED"
	}
	sqldb.QueueQuery(tx.conn, &locked, workspaceStates.fields,
		sqldb.Statement{SQL: lock, Args: []any{sortDistinct(workspaces)}, Prepared: true})
	tx.conn.Queue(sqldb.Statement{
		SQL: selectCatalogRevision, Prepared: true, Scan: sqldb.ScanInto(&snapshot.CatalogRevision),
	})
	sqldb.QueueQuery(tx.conn, &snapshot.ExistingEvents, events.fields, sqldb.NewBatch(
		selectEventMetadata+`/* , rows */ WHERE id = $1 AND workspace = $2`,
		byID, func(e *webhook.Event) []any { return []any{&e.ID, &e.Workspace} }))
	sqldb.QueueQuery(tx.conn, &snapshot.ExistingEvents, events.fields, sqldb.NewBatch(
		selectEventMetadata+`/* , rows */ WHERE workspace = $1 AND idempotency_key = $2 AND idempotency_key <> ''`,
		byIdempotencyKey, func(e *webhook.Event) []any { return []any{&e.Workspace, &e.IdempotencyKey} }))
	err := tx.conn.Flush()
	snapshot.States = indexWorkspaceStates(locked)
	return snapshot, err
}

// AddEvents stores accepted events.
func (tx *Tx) AddEvents(accepted ...*webhook.Event) { events.insert(tx, accepted...) }

// GetEvents returns those of a workspace's events that are still retained, by sequence number.
func (r Reader) GetEvents(workspace int64, seqs ...int64) (map[int64]*webhook.Event, error) {
	if len(seqs) == 0 {
		return map[int64]*webhook.Event{}, nil
	}
	found, err := events.queryAll(r, "WHERE workspace = $1 AND seq = ANY($2)", workspace, seqs)
	return indexBy(found, func(e *webhook.Event) int64 { return e.Seq }), err
}

// EventKey identifies an event among those of all workspaces.
type EventKey struct {
	Workspace int64
	Seq       int64
}

// GetTaskEvents returns the tasks' events.
func (r Reader) GetTaskEvents(tasks []*webhook.Task) (map[EventKey]*webhook.Event, error) {
	taskByEvent := indexBy(tasks, func(t *webhook.Task) EventKey { return EventKey{t.Workspace, t.Seq} })
	found, err := queryBatch(r, events, `workspace = $1 AND seq = $2`,
		slices.Collect(maps.Keys(taskByEvent)), func(k EventKey) []any { return []any{k.Workspace, k.Seq} })
	return indexBy(found, func(e *webhook.Event) EventKey { return EventKey{e.Workspace, e.Seq} }), err
}

// GetEventMetadata returns an event without its changes and data.
func (r Reader) GetEventMetadata(workspace int64, id uuid.UUID) (*webhook.Event, error) {
	return firstRow(sqldb.Query(r.conn, events.fields, selectEventMetadata+"WHERE id = $1 AND workspace = $2",
		id, workspace))
}

// FindEventID returns the id of the event with that sequence number, or uuid.Nil if there is none.
func (r Reader) FindEventID(workspace, seq int64) (uuid.UUID, error) {
	return sqldb.QueryScalar[uuid.UUID](r.conn, `SELECT id FROM events WHERE workspace = $1 AND seq = $2`, workspace, seq)
}

// EventSummary has the fields needed to decide whether to load an event.
type EventSummary struct {
	Seq        int64
	Type       string
	Size       int
	AcceptedAt time.Time
}

func summaryFields(s *EventSummary) []any { return []any{&s.Seq, &s.Type, &s.Size, &s.AcceptedAt} }

const selectSummaries = `SELECT seq, type, ` + storedSize + `, accepted_at FROM events WHERE workspace = $1 AND `

// ListEventSummaries returns up to limit of the workspace's events after seq, oldest first.
func (r Reader) ListEventSummaries(workspace, seq int64, limit int) ([]*EventSummary, error) {
	return sqldb.Query(r.conn, summaryFields, selectSummaries+`seq > $2 ORDER BY seq LIMIT $3`, workspace, seq, limit)
}

// GetEventSummaries is GetEvents for summaries.
func (r Reader) GetEventSummaries(workspace int64, seqs []int64) (map[int64]*EventSummary, error) {
	found, err := sqldb.Query(r.conn, summaryFields, selectSummaries+`seq = ANY($2)`, workspace, sortDistinct(seqs))
	return indexBy(found, func(s *EventSummary) int64 { return s.Seq }), err
}
