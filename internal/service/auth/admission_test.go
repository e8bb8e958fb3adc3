package auth

import (
	"errors"
	"testing"
	"testing/synctest"

	"github.com/recado-dev/recado/internal/engine/configcache"
	"github.com/recado-dev/recado/internal/webhook"
)

func TestAdmissionLimitsEachWorkspaceSeparately(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s Service
		var callers []*Caller
		assertAdmission := func(workspaceKey int64, expected error, description string) {
			t.Helper()
			caller := &Caller{Workspace: &configcache.WorkspaceConfig{Workspace: webhook.Workspace{Key: workspaceKey}}}
			callers = append(callers, caller)
			if err := s.Admit(t.Context(), caller); !errors.Is(err, expected) {
				t.Fatalf("%s: %v, expected %v", description, err, expected)
			}
		}
		for range maxRunningRequests {
			assertAdmission(1, nil, "a request with a free slot")
		}
		assertAdmission(1, errConcurrencyLimit, "a request while every slot stays held")
		assertAdmission(2, nil, "another workspace's request")

		for range maxAdmittedRequests {
			assertAdmission(3, nil, "a long poll")
			callers[len(callers)-1].ticket.releaseSlot()
		}
		assertAdmission(3, errConcurrencyLimit, "a long poll past the limit")

		for _, caller := range callers {
			s.Release(caller)
		}
		if count := len(s.admission.workspaces); count != 0 {
			t.Errorf("%d entries remain after every request was released", count)
		}
	})
}
