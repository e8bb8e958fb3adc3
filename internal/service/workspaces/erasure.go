package workspaces

import (
	"context"
	"time"

	"github.com/recado-dev/recado/internal/clock"
	"github.com/recado-dev/recado/internal/engine/jobs"
	"github.com/recado-dev/recado/internal/service"
	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/webhook"
)

// EraseResource removes the data, author names and receiver responses of a resource's events so far, including those
// still in an outbox. It returns the number of stored events, up to [webhook.MaxResultCount].
func (s *Service) EraseResource(ctx context.Context, workspaceID, resourceType, resourceID string) (int, error) {
	var validator webhook.Validator
	validator.Require("resource.type", resourceType != "")
	validator.Require("resource.id", resourceID != "")
	validator.CheckText("resource.type", resourceType, webhook.MaxNameLength)
	validator.CheckText("resource.id", resourceID, webhook.MaxNameLength)
	if err := validator.Err(); err != nil {
		return 0, err
	}
	job := &webhook.Job{
		Kind: webhook.JobErase, ResourceType: resourceType, ResourceID: resourceID, CreatedAt: s.Clock.Now(),
	}
	var recordedAt time.Time
	var seqs []int64
	err := service.WriteWorkspaceByID(ctx, s.Store, workspaceID, func(tx *store.Tx, state *webhook.WorkspaceState) error {
		job.Workspace, job.ThroughSeq = state.Workspace, state.LastSeq
		databaseTime, err := tx.GetDatabaseTime()
		if err != nil {
			return err
		}
		// Times have millisecond precision. Rounding up covers every outbox row written before this call.
		recordedAt = time.Now()
		tx.RecordErasure(job.Workspace, job.Erasure(), databaseTime.Add(time.Millisecond))
		if state.ErasureRevision == 0 {
			state.RecordErasure() // ingest checks for erasures only in a workspace that has had one
		}
		seqs, err = tx.FindResourceEvents(job.Workspace, job.Erasure(), 0, webhook.MaxResultCount)
		if len(seqs) == 0 {
			return err
		}
		return jobs.Start(tx, state, job, job.CreatedAt)
	})
	// The wait keeps a row written after this call returns from falling within that rounding.
	clock.Sleep(ctx, 3*time.Millisecond-time.Since(recordedAt))
	return len(seqs), err
}
