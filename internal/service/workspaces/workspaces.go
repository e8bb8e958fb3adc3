// Package workspaces manages the platform's customers: workspaces, their members and API keys, and erasure.
package workspaces

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/recado-dev/recado/internal/apperror"
	"github.com/recado-dev/recado/internal/engine/egress"
	"github.com/recado-dev/recado/internal/service"
	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/webhook"
)

const (
	// maxSubscriptionsLimit bounds max_subscriptions: each subscription is in memory and is matched against each event.
	maxSubscriptionsLimit = 10_000
	maxAllowedNetworks    = 100
)

// Service is safe for concurrent use.
type Service struct{ service.Dependencies }

// Patch changes a workspace.
type Patch struct {
	Name             *string
	Livemode         *bool
	Plan             *string
	MaxSubscriptions *int
	AllowNetworks    *[]string
	AllowHTTP        *bool
}

// EnsureSystemWorkspace creates the built-in workspace in a new database.
func (s *Service) EnsureSystemWorkspace(ctx context.Context) error {
	_, err := s.Store.Read(ctx).GetWorkspace(webhook.SystemWorkspaceID)
	if errors.Is(err, store.ErrNotFound) {
		_, err = s.Put(ctx, webhook.SystemWorkspaceID, Patch{Name: new("System")})
	}
	return err
}

// Put creates or updates a workspace.
func (s *Service) Put(ctx context.Context, id string, patch Patch) (workspace *webhook.Workspace, err error) {
	var validator webhook.Validator
	validator.CheckID("id", id)
	if err := validator.Err(); err != nil {
		return nil, err
	}
	err = s.Store.Write(ctx, func(tx *store.Tx) (err error) {
		tx.AcquireAdvisoryLock("workspace " + id)
		workspace, err = tx.GetWorkspace(id)
		if errors.Is(err, store.ErrNotFound) {
			workspace = webhook.NewWorkspace(id, s.Clock.Now())
			service.SetIfPresent(&workspace.Livemode, patch.Livemode)
		} else if err != nil {
			return err
		}
		previousPlan := workspace.Plan
		if err := patch.applyTo(workspace); err != nil {
			return err
		}
		workspace.UpdatedAt = s.Clock.Now()
		if workspace.Key == 0 {
			return tx.CreateWorkspace(workspace)
		}
		return service.WithWorkspaceLock(tx, workspace.Key, func(tx *store.Tx, state *webhook.WorkspaceState) error {
			state.IncrementRevision()
			if workspace.Plan != previousPlan {
				state.InvalidateRouting()
			}
			tx.SaveWorkspace(workspace)
			return nil
		})
	})
	return workspace, err
}

func (p Patch) applyTo(workspace *webhook.Workspace) error {
	if p.Livemode != nil && *p.Livemode != workspace.Livemode {
		return apperror.NewError(apperror.CodeConflict, "livemode cannot be changed; create another workspace")
	}
	service.SetIfPresent(&workspace.Name, p.Name)
	service.SetIfPresent(&workspace.Plan, p.Plan)
	service.SetIfPresent(&workspace.MaxSubscriptions, p.MaxSubscriptions)
	service.SetIfPresent(&workspace.AllowHTTP, p.AllowHTTP)

	var validator webhook.Validator
	validator.CheckText("name", workspace.Name, webhook.MaxNameLength)
	if workspace.Plan != "" {
		validator.CheckPlanName("plan", workspace.Plan)
	}
	webhook.CheckRange(&validator, "max_subscriptions", workspace.MaxSubscriptions, 0, maxSubscriptionsLimit)
	if p.AllowNetworks != nil {
		var networks []netip.Prefix
		for i, text := range *p.AllowNetworks {
			network, err := egress.ParseNetwork(text)
			if err != nil {
				validator.AddIssue(fmt.Sprintf("allow_networks.%d", i), "invalid_string", "%v", err)
			}
			networks = append(networks, network)
		}
		workspace.AllowNetworks = slices.Compact(networks)
		if len(workspace.AllowNetworks) > maxAllowedNetworks {
			validator.AddIssue("allow_networks", "too_big", "Must have at most %d entries", maxAllowedNetworks)
		}
	}
	return validator.Err()
}

// Get returns one workspace.
func (s *Service) Get(ctx context.Context, id string) (*webhook.Workspace, error) {
	return service.GetWorkspace(s.Store.Read(ctx), id)
}

// List lists the platform's workspaces by id.
func (s *Service) List(ctx context.Context, q service.PageQuery) (service.Page[*webhook.Workspace], error) {
	getID := func(workspace *webhook.Workspace) string { return workspace.ID }
	return service.FetchPage(q, "workspaces", q.DecodeCursor, getID, s.Store.Read(ctx).ListWorkspaces)
}

// Search returns the first page of the workspaces whose id or name contains text.
func (s *Service) Search(ctx context.Context, text string) (page service.Page[*webhook.Workspace], err error) {
	var validator webhook.Validator
	validator.CheckText("q", text, webhook.MaxNameLength)
	if err = validator.QueryErr(); err == nil {
		page.Items, err = s.Store.Read(ctx).SearchWorkspaces(strings.TrimSpace(text), service.DefaultPageSize)
	}
	return page, err
}

// Delete makes a workspace and its contents unreachable at once. A job removes them.
func (s *Service) Delete(ctx context.Context, id string) error {
	if id == webhook.SystemWorkspaceID {
		return apperror.NewError(apperror.CodeConflict, "%s is built in and cannot be deleted", id)
	}
	return service.WriteWorkspaceByID(ctx, s.Store, id, func(tx *store.Tx, state *webhook.WorkspaceState) error {
		state.InvalidateRouting()
		tx.DeleteWorkspace(state.Workspace)
		tx.AddJob(&webhook.Job{Workspace: state.Workspace, Kind: webhook.JobPurgeWorkspace, CreatedAt: s.Clock.Now()})
		return nil
	})
}
