package service

import (
	"context"

	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/webhook"
)

// WriteCatalog runs write in a transaction that increments the catalog's revision.
func WriteCatalog(ctx context.Context, s *store.Store, write func(*store.Tx) error) error {
	return s.Write(ctx, func(tx *store.Tx) error {
		if err := tx.IncrementCatalogRevision(); err != nil {
			return err
		}
		return write(tx)
	})
}

// WorkspaceWrite is a change that runs with the workspace's state row locked.
type WorkspaceWrite func(*store.Tx, *webhook.WorkspaceState) error

// WriteWorkspace runs [WithWorkspaceLock] in a new transaction.
func WriteWorkspace(ctx context.Context, s *store.Store, workspaceKey int64, write WorkspaceWrite) error {
	return s.Write(ctx, func(tx *store.Tx) error { return WithWorkspaceLock(tx, workspaceKey, write) })
}

// WriteWorkspaceByID is WriteWorkspace by the platform's id.
func WriteWorkspaceByID(ctx context.Context, s *store.Store, workspaceID string, write WorkspaceWrite) error {
	workspace, err := GetWorkspace(s.Read(ctx), workspaceID)
	if err != nil {
		return err
	}
	return WriteWorkspace(ctx, s, workspace.Key, write)
}

// WithWorkspaceLock locks the workspace's state row, runs write, and saves the row if write changed it.
func WithWorkspaceLock(tx *store.Tx, workspaceKey int64, write WorkspaceWrite) error {
	states, err := tx.LockWorkspaceStates(workspaceKey)
	if err != nil {
		return err
	}
	// Checked after the lock, so that nothing is added to a workspace that has just been deleted.
	if _, err := tx.GetWorkspaceByKey(workspaceKey); err != nil {
		return MapNotFound(err, "Workspace")
	}
	state := states[workspaceKey]
	before := *state
	if err := write(tx, state); err != nil {
		return err
	}
	if *state != before {
		tx.SaveWorkspaceStates(state)
	}
	return nil
}

// GetWorkspace returns the workspace with the platform's id.
func GetWorkspace(reader store.Reader, workspaceID string) (*webhook.Workspace, error) {
	workspace, err := reader.GetWorkspace(workspaceID)
	return workspace, MapNotFound(err, "Workspace")
}
