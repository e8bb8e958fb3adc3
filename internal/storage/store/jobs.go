package store

import (
	"github.com/recado-dev/recado/internal/storage/sqldb"
	"github.com/recado-dev/recado/internal/webhook"
)

var jobs = newTable("jobs", "id",
	`workspace subscription kind generation reason statuses resource_type resource_id cursor_seq through_seq created_at
	event_type except_filter_errors phase after_seq release_through_seq`,
	func(j *webhook.Job) []any {
		return []any{
			&j.ID, &j.Workspace, &j.Subscription, &j.Kind, &j.Generation, &j.Reason, sqldb.JSON{Value: &j.Statuses},
			&j.ResourceType, &j.ResourceID, &j.CursorSeq, &j.ThroughSeq, &j.CreatedAt,
			&j.EventType, &j.ExceptFilterErrors, &j.Phase, &j.AfterSeq, &j.ReleaseThroughSeq,
		}
	})

// AddJob stores a job to be finished in the background.
func (tx *Tx) AddJob(job *webhook.Job) {
	jobs.insertWithoutKeys(tx, "", job)
	tx.AfterCommit(tx.store.JobAdded.Notify)
}

// SaveJob records a job's progress.
func (tx *Tx) SaveJob(job *webhook.Job) { jobs.upsert(tx, job) }

// DeleteJob deletes a finished job.
func (tx *Tx) DeleteJob(id int64) { tx.exec(`DELETE FROM jobs WHERE id = $1`, id) }

// GetJob returns an unfinished job.
func (r Reader) GetJob(id int64) (*webhook.Job, error) { return jobs.queryOne(r, "WHERE id = $1", id) }

// ListJobs returns a page of the unfinished jobs by id.
func (r Reader) ListJobs(afterID int64, limit int) ([]*webhook.Job, error) {
	return jobs.queryAll(r, "WHERE id > $1 ORDER BY id LIMIT $2", afterID, limit)
}

// ListWorkspaceJobs returns a workspace's unfinished jobs of one kind, oldest first.
func (r Reader) ListWorkspaceJobs(workspace int64, kind webhook.JobKind) ([]*webhook.Job, error) {
	return jobs.queryAll(r, "WHERE workspace = $1 AND kind = $2 ORDER BY id", workspace, kind)
}
