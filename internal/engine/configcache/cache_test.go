package configcache

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/webhook"
)

// openStore returns an SQLite store with the workspace acme, and that workspace's key.
func openStore(t *testing.T) (*store.Store, int64) {
	t.Helper()
	s, err := store.Open(t.Context(), store.Options{DataDir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	workspace := webhook.NewWorkspace("acme", time.Now())
	if err := s.Write(t.Context(), func(tx *store.Tx) error { return tx.CreateWorkspace(workspace) }); err != nil {
		t.Fatal(err)
	}
	return s, workspace.Key
}

// reviseWorkspace commits write together with a new revision.
func reviseWorkspace(t *testing.T, s *store.Store, key int64, write func(*store.Tx)) {
	t.Helper()
	err := s.Write(t.Context(), func(tx *store.Tx) error {
		states, err := tx.LockWorkspaceStates(key)
		if err == nil {
			states[key].IncrementRevision()
			tx.SaveWorkspaceStates(states[key])
			write(tx)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func getWorkspace(t *testing.T, cache *Cache) *WorkspaceConfig {
	t.Helper()
	config, err := cache.GetWorkspaceByID(t.Context(), "acme")
	if err != nil {
		t.Fatal(err)
	}
	return config
}

func TestCacheReloadsWorkspaceOnlyAfterNewRevision(t *testing.T) {
	s, key := openStore(t)
	cache := New(s, nil, nil)
	first := getWorkspace(t, cache)
	if getWorkspace(t, cache) != first {
		t.Error("an unchanged workspace was loaded again")
	}
	changed := cache.WatchWorkspace(key)
	renamed := first.Workspace
	renamed.Name = "Acme"
	reviseWorkspace(t, s, key, func(tx *store.Tx) { tx.SaveWorkspace(&renamed) })
	select {
	case <-changed:
	default:
		t.Error("the watcher was not notified before the write returned")
	}
	if config := getWorkspace(t, cache); config.Name != "Acme" || config.Revision != first.Revision+1 {
		t.Errorf("name %q at revision %d after the write", config.Name, config.Revision)
	}
}

func TestCacheReportsDeletedWorkspaceAndFindsItsReplacement(t *testing.T) {
	s, key := openStore(t)
	cache := New(s, nil, nil)
	getWorkspace(t, cache)
	reviseWorkspace(t, s, key, func(tx *store.Tx) { tx.DeleteWorkspace(key) })
	if _, err := cache.GetWorkspaceByID(t.Context(), "acme"); !errors.Is(err, store.ErrNotFound) {
		t.Fatalf("a deleted workspace gives %v", err)
	}
	if cache.entries[key].value.Load() != nil {
		t.Error("the deleted workspace's configuration is still in memory")
	}
	replacement := webhook.NewWorkspace("acme", time.Now())
	if err := s.Write(t.Context(), func(tx *store.Tx) error { return tx.CreateWorkspace(replacement) }); err != nil {
		t.Fatal(err)
	}
	if actual := getWorkspace(t, cache).Key; actual != replacement.Key || actual == key {
		t.Errorf("key = %d, expected the new workspace's %d", actual, replacement.Key)
	}
}

func TestCacheEvictsOnlyUnusedWorkspaces(t *testing.T) {
	s, _ := openStore(t)
	cache := New(s, nil, nil)
	first := getWorkspace(t, cache)
	cache.evictWorkspaces(false)
	if getWorkspace(t, cache) != first {
		t.Error("a workspace in use was evicted")
	}
	cache.evictWorkspaces(false)
	cache.evictWorkspaces(false)
	if len(cache.entries)+len(cache.keyByID) != 0 {
		t.Errorf("%d entries and %d ids remain", len(cache.entries), len(cache.keyByID))
	}
}

func TestVersionedSharesOneLoadAndKeepsNoError(t *testing.T) {
	var cached versioned[int64]
	getRevision := func(value *int64) int64 { return *value }
	errLoad := errors.New("load failed")
	if _, err := cached.getOrLoad(getRevision, func() (*int64, error) { return new(int64(9)), errLoad }); err == nil {
		t.Fatal("the load's error was lost")
	}
	cached.requireRevision(5)
	cached.requireRevision(3) // out of order, as from a slow poll
	var loadCount atomic.Int64
	var readers sync.WaitGroup
	for range 16 {
		readers.Go(func() {
			value, _ := cached.getOrLoad(getRevision, func() (*int64, error) { return new(4 + loadCount.Add(1)), nil })
			if *value != 5 {
				t.Errorf("revision = %d, expected 5", *value)
			}
		})
	}
	readers.Wait()
	if loadCount.Load() != 1 || cached.minRevision.Load() != 5 {
		t.Errorf("%d loads, minimum revision %d", loadCount.Load(), cached.minRevision.Load())
	}
}

func TestCacheServesNothingStaleInCluster(t *testing.T) {
	s, key := openStore(t)
	synctest.Test(t, func(t *testing.T) {
		var pollErr error
		var pollDuration time.Duration
		var snapshots []string
		cache := New(s, nil, func(_ context.Context, snapshot string) (string, error) {
			snapshots = append(snapshots, snapshot)
			time.Sleep(pollDuration)
			return snapshot + "x", pollErr
		})
		assertFreshness := func(description string, expectedErr error, expectedPollCount int) {
			t.Helper()
			if err := cache.ensureFresh(t.Context()); !errors.Is(err, expectedErr) || len(snapshots) != expectedPollCount {
				t.Fatalf("%s: error %v after %d polls", description, err, len(snapshots))
			}
		}
		assertFreshness("at startup", nil, 1)
		cache.getEntry(key)
		time.Sleep(maxCacheAge)
		assertFreshness("at the maximum age", nil, 1)

		time.Sleep(time.Millisecond)
		pollErr = store.ErrUnavailable
		assertFreshness("while polls fail", store.ErrUnavailable, 2)
		pollErr, pollDuration = nil, maxCacheAge+time.Millisecond
		assertFreshness("after a slow poll", store.ErrUnavailable, 3)
		pollDuration = 0
		assertFreshness("after a short gap", nil, 4)
		if len(cache.entries) != 1 {
			t.Error("a short gap in polling evicted a workspace")
		}

		time.Sleep(maxPollGap + time.Millisecond)
		assertFreshness("after a long gap", nil, 5)
		if len(cache.entries) != 0 {
			t.Error("a workspace survived a gap that could hide its deletion")
		}
		if !slices.Equal(snapshots, []string{"", "x", "x", "xx", "xxx"}) {
			t.Errorf("polled from the snapshots %q; a failed poll must not advance", snapshots)
		}
	})
}
