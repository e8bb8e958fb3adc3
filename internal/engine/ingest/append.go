package ingest

import (
	"time"

	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/webhook"
)

// AppendEvents assigns each event its sequence number and acceptance time, and inserts it. It is the only way an event
// is stored. states holds the rows of their workspaces, which the caller has locked and must save.
func AppendEvents(tx *store.Tx, states map[int64]*webhook.WorkspaceState, now time.Time, events ...*webhook.Event) {
	for _, event := range events {
		state := states[event.Workspace]
		tx.ResetClock(state, now)
		state.AssignSeq(event, now)
	}
	tx.AddEvents(events...)
}
