package auth

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/recado-dev/recado/internal/apperror"
)

// A rate limit bounds the number of requests, not their cost. These limits bound one workspace's share of a node's
// database connections, response memory and client connections.
const (
	maxRunningRequests  = 4
	maxAdmittedRequests = requestBurst // includes those that wait for a slot, and long polls
	admissionTimeout    = 10 * time.Second
)

var errConcurrencyLimit = apperror.NewRetryableError(apperror.CodeRateLimited,
	"Workspace concurrency limit exceeded (%d running, %d admitted); retry after 1s",
	maxRunningRequests, maxAdmittedRequests)

// admissionTable has an entry for each workspace with an admitted request.
type admissionTable struct {
	mu         sync.Mutex
	workspaces map[int64]*workspaceAdmission
}

type workspaceAdmission struct {
	slots         *semaphore.Weighted
	admittedCount int
}

// admissionTicket is one admitted request.
type admissionTicket struct {
	*workspaceAdmission
	holdsSlot bool
}

// Admit waits for one of the workspace's request slots. Whatever it returns, call Release after sending the response.
func (s *Service) Admit(ctx context.Context, caller *Caller) error {
	caller.ticket = s.admission.issueTicket(caller.Workspace.Key)
	if caller.ticket == nil {
		return errConcurrencyLimit
	}
	return caller.ticket.acquireSlot(ctx)
}

// Release undoes Admit. It does nothing for a caller that is nil or was not admitted.
func (s *Service) Release(caller *Caller) {
	if caller == nil || caller.ticket == nil {
		return
	}
	caller.ticket.releaseSlot()
	s.admission.mu.Lock()
	defer s.admission.mu.Unlock()
	caller.ticket.admittedCount--
	if caller.ticket.admittedCount == 0 {
		delete(s.admission.workspaces, caller.Workspace.Key)
	}
}

// WaitWithoutSlot frees an admitted caller's slot while wait runs. It then reloads the caller in place, because its
// permissions may have changed.
func (s *Service) WaitWithoutSlot(ctx context.Context, caller *Caller, wait func() error) error {
	caller.ticket.releaseSlot()
	if err := wait(); err != nil {
		return err
	}
	if err := caller.ticket.acquireSlot(ctx); err != nil {
		return err
	}
	current, err := s.loadCaller(ctx, caller.Workspace.Key, caller.Permissions.Principal)
	if err == nil {
		caller.Workspace, caller.State, caller.Permissions = current.Workspace, current.State, current.Permissions
	}
	return err
}

// issueTicket returns nil if the workspace has maxAdmittedRequests.
func (t *admissionTable) issueTicket(workspaceKey int64) *admissionTicket {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.workspaces == nil {
		t.workspaces = map[int64]*workspaceAdmission{}
	}
	entry := t.workspaces[workspaceKey]
	if entry == nil {
		entry = &workspaceAdmission{slots: semaphore.NewWeighted(maxRunningRequests)}
		t.workspaces[workspaceKey] = entry
	} else if entry.admittedCount == maxAdmittedRequests {
		return nil
	}
	entry.admittedCount++
	return &admissionTicket{workspaceAdmission: entry}
}

func (t *admissionTicket) acquireSlot(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, admissionTimeout)
	defer cancel()
	t.holdsSlot = t.slots.Acquire(ctx, 1) == nil
	if !t.holdsSlot {
		return errConcurrencyLimit
	}
	return nil
}

func (t *admissionTicket) releaseSlot() {
	if t.holdsSlot {
		t.holdsSlot = false
		t.slots.Release(1)
	}
}
