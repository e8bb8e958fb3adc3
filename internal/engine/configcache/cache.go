// Package configcache keeps the catalog and each workspace's configuration in memory, validated by revision.
//
// A change on this node invalidates the cached copy before its write returns. In a cluster, other nodes' changes are
// found by polling, and nothing is served once the last poll is a second old.
package configcache

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/recado-dev/recado/internal/engine/egress"
	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/webhook"
)

// Cache is safe for concurrent use.
type Cache struct {
	store  *store.Store
	egress *egress.Client
	poll   PollFunc

	catalog versioned[Catalog]

	mu      sync.RWMutex
	entries map[int64]*workspaceEntry
	keyByID map[string]int64 // by the platform's id

	monotonicBase time.Time
	pollLock      *semaphore.Weighted // held during a poll; guards pollSnapshot
	pollSnapshot  string
	polledAt      atomic.Int64 // when the last successful poll began, as time since monotonicBase
}

type workspaceEntry struct {
	versioned[WorkspaceConfig]
	isUsed  atomic.Bool   // since the last eviction
	changed chan struct{} // closed at the next change; guarded by the cache's mu
}

// versioned holds a value that is valid until a later revision is known to exist.
type versioned[T any] struct {
	value       atomic.Pointer[T]
	minRevision atomic.Int64
	loadMu      sync.Mutex
}

func (s *versioned[T]) requireRevision(revision int64) {
	for current := s.minRevision.Load(); current < revision; current = s.minRevision.Load() {
		s.minRevision.CompareAndSwap(current, revision)
	}
}

// getOrLoad returns a value at least as new as any revision known at the call. Concurrent misses share one load.
func (s *versioned[T]) getOrLoad(getRevision func(*T) int64, load func() (*T, error)) (*T, error) {
	minRevision := s.minRevision.Load()
	if value := s.value.Load(); value != nil && getRevision(value) >= minRevision {
		return value, nil
	}
	s.loadMu.Lock()
	defer s.loadMu.Unlock()
	if value := s.value.Load(); value != nil && getRevision(value) >= minRevision {
		return value, nil
	}
	value, err := load()
	if store.IgnoreNotFound(err) != nil {
		return nil, err
	}
	s.value.Store(value) // nil for a deleted workspace
	return value, err
}

// New returns an empty cache that follows the store's changes. poll is nil on a single node.
func New(s *store.Store, client *egress.Client, poll PollFunc) *Cache {
	c := &Cache{
		store: s, egress: client, poll: poll,
		entries: map[int64]*workspaceEntry{}, keyByID: map[string]int64{},
		monotonicBase: time.Now().Add(-time.Hour), pollLock: semaphore.NewWeighted(1),
	}
	s.Watch(c.applyChanges)
	return c
}

func (c *Cache) applyChanges(changes store.Changes) {
	c.catalog.requireRevision(changes.CatalogRevision)
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, state := range changes.States {
		if entry := c.entries[state.Workspace]; entry != nil {
			entry.requireRevision(state.Revision)
			if entry.changed != nil {
				close(entry.changed)
				entry.changed = nil
			}
		}
	}
}

// GetCatalog returns the catalog as of at most a second ago.
func (c *Cache) GetCatalog(ctx context.Context) (*Catalog, error) {
	if err := c.ensureFresh(ctx); err != nil {
		return nil, err
	}
	return c.catalog.getOrLoad(func(c *Catalog) int64 { return c.Revision },
		func() (*Catalog, error) { return loadCatalog(c.store.Read(ctx)) })
}

// GetLatestCatalog returns the current catalog, whichever node changed it.
func (c *Cache) GetLatestCatalog(ctx context.Context) (*Catalog, error) {
	if c.MayBeStale() {
		return c.ReloadCatalog(ctx)
	}
	return c.GetCatalog(ctx)
}

// ReloadCatalog is GetLatestCatalog, and also sees what a command has written while the server runs.
func (c *Cache) ReloadCatalog(ctx context.Context) (*Catalog, error) {
	revision, err := c.store.Read(ctx).GetCatalogRevision()
	if err != nil {
		return nil, err
	}
	c.catalog.requireRevision(revision)
	return c.GetCatalog(ctx)
}

// getEntry creates an entry before its configuration is loaded, so that no change during the load is missed.
func (c *Cache) getEntry(key int64) *workspaceEntry {
	c.mu.RLock()
	entry := c.entries[key]
	c.mu.RUnlock()
	if entry == nil {
		c.mu.Lock()
		entry = c.entries[key]
		if entry == nil {
			entry = &workspaceEntry{}
			c.entries[key] = entry
		}
		entry.isUsed.Store(true)
		c.mu.Unlock()
	}
	if !entry.isUsed.Load() {
		entry.isUsed.Store(true)
	}
	return entry
}

// GetWorkspace returns a workspace as of at most a second ago and of at least that revision, or store.ErrNotFound.
func (c *Cache) GetWorkspace(ctx context.Context, key, revision int64) (*WorkspaceConfig, error) {
	if err := c.ensureFresh(ctx); err != nil {
		return nil, err
	}
	entry := c.getEntry(key)
	entry.requireRevision(revision)
	return entry.getOrLoad(func(v *WorkspaceConfig) int64 { return v.Revision },
		func() (*WorkspaceConfig, error) {
			return loadWorkspaceConfig(c.store.Read(ctx), c.egress, key, entry.value.Load())
		})
}

// LoadWorkspace returns a workspace as r sees it, or store.ErrNotFound. It does not update the cache.
func (c *Cache) LoadWorkspace(r store.Reader, previous *WorkspaceConfig) (*WorkspaceConfig, error) {
	return loadWorkspaceConfig(r, c.egress, previous.Key, previous)
}

// GetLatestWorkspace returns a workspace's current configuration and state, or store.ErrNotFound.
func (c *Cache) GetLatestWorkspace(ctx context.Context, key int64) (*WorkspaceConfig, *webhook.WorkspaceState, error) {
	state, err := c.store.Read(ctx).GetWorkspaceState(key)
	if err != nil {
		return nil, nil, err
	}
	config, err := c.GetWorkspace(ctx, key, state.Revision)
	return config, state, err
}

// GetWorkspaceByID is GetWorkspace by the platform's id. It returns store.ErrNotFound only after asking the database.
func (c *Cache) GetWorkspaceByID(ctx context.Context, id string) (*WorkspaceConfig, error) {
	c.mu.RLock()
	key, isKnown := c.keyByID[id]
	c.mu.RUnlock()
	if isKnown {
		if config, err := c.GetWorkspace(ctx, key, 0); !errors.Is(err, store.ErrNotFound) {
			return config, err
		}
	}
	workspace, err := c.store.Read(ctx).GetWorkspace(id)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	c.keyByID[workspace.ID] = workspace.Key
	c.mu.Unlock()
	return c.GetWorkspace(ctx, workspace.Key, 0)
}

// WatchWorkspace returns a channel that is closed when the workspace next gets an event or is changed.
func (c *Cache) WatchWorkspace(key int64) <-chan struct{} {
	entry := c.getEntry(key)
	c.mu.Lock()
	defer c.mu.Unlock()
	if entry.changed == nil {
		entry.changed = make(chan struct{})
	}
	return entry.changed
}

// evictWorkspaces removes the workspaces that were not used since the last call, or all of them.
func (c *Cache) evictWorkspaces(shouldEvictAll bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, entry := range c.entries {
		wasUsed := entry.isUsed.Swap(false)
		if !wasUsed || shouldEvictAll {
			delete(c.entries, key)
		}
	}
	for id, key := range c.keyByID {
		if c.entries[key] == nil {
			delete(c.keyByID, id)
		}
	}
}

// MayBeStale reports whether another node may have committed a change that the cache does not have yet.
func (c *Cache) MayBeStale() bool { return c.poll != nil }
