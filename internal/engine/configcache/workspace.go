package configcache

import (
	"cmp"
	"slices"
	"sync"

	"github.com/recado-dev/recado/internal/engine/egress"
	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/webhook"
	"github.com/recado-dev/recado/internal/webhook/filter"
)

// WorkspaceConfig is a workspace's configuration, at least as new as Revision. It is immutable.
type WorkspaceConfig struct {
	webhook.Workspace
	Revision        int64
	ErasureRevision int64                 // the revision of the last erasure
	Subscriptions   []*SubscriptionConfig // oldest first

	pendingErasures []webhook.Erasure // in effect, but not yet applied to every row
}

// SubscriptionConfig is a subscription with everything needed to match events and to send them.
type SubscriptionConfig struct {
	*webhook.Subscription
	OwnerPermissions webhook.Permissions

	// Both are computed on first use.
	Target         func() (*egress.Target, error)
	CompiledFilter func() (*filter.Filter, error) // nil without a filter
}

// loadWorkspaceConfig reads the revision first. It reuses the compiled filters of previous, which may be nil, so that
// one edit does not recompile them all.
func loadWorkspaceConfig(
	r store.Reader, client *egress.Client, key int64, previous *WorkspaceConfig,
) (*WorkspaceConfig, error) {
	state, err := r.GetWorkspaceState(key)
	if err != nil {
		return nil, err
	}
	workspace, err := r.GetWorkspaceByKey(key)
	if err != nil {
		return nil, err
	}
	config := &WorkspaceConfig{Workspace: *workspace, Revision: state.Revision, ErasureRevision: state.ErasureRevision}
	if state.ErasureRevision > 0 {
		if config.pendingErasures, err = ListPendingErasures(r, key); err != nil {
			return nil, err
		}
	}
	subs, err := r.ListSubscriptions(key)
	if err != nil {
		return nil, err
	}
	owners := make([]webhook.Principal, len(subs))
	for i, sub := range subs {
		owners[i] = sub.Owner
	}
	permissions, err := r.GetPermissions(key, owners...)
	if err != nil {
		return nil, err
	}
	for i, sub := range subs {
		subConfig := &SubscriptionConfig{Subscription: sub, OwnerPermissions: permissions[i]}
		subConfig.Target = sync.OnceValues(func() (*egress.Target, error) {
			return client.NewTarget(sub.URL, sub.Credentials, config.NetworkPolicy())
		})
		previousSub := cmp.Or(previous, &WorkspaceConfig{}).FindSubscription(sub.Key)
		if previousSub != nil && previousSub.Filter == sub.Filter {
			subConfig.CompiledFilter = previousSub.CompiledFilter
		} else if sub.Filter != "" {
			subConfig.CompiledFilter = sync.OnceValues(func() (*filter.Filter, error) { return filter.Compile(sub.Filter) })
		}
		config.Subscriptions = append(config.Subscriptions, subConfig)
	}
	return config, nil
}

// ListPendingErasures returns a workspace's erasures that have not reached every row yet.
func ListPendingErasures(r store.Reader, workspace int64) ([]webhook.Erasure, error) {
	jobs, err := r.ListWorkspaceJobs(workspace, webhook.JobErase)
	erasures := make([]webhook.Erasure, len(jobs))
	for i, job := range jobs {
		erasures[i] = job.Erasure()
	}
	return erasures, err
}

// NetworkPolicy returns where the workspace may deliver, in addition to where all workspaces may.
func (w *WorkspaceConfig) NetworkPolicy() egress.NetworkPolicy {
	return egress.NetworkPolicy{Networks: w.AllowNetworks, AllowHTTP: w.AllowHTTP}
}

// FindSubscription finds a subscription by its Key, or returns nil.
func (w *WorkspaceConfig) FindSubscription(key int64) *SubscriptionConfig {
	i, found := slices.BinarySearchFunc(w.Subscriptions, key, func(sub *SubscriptionConfig, key int64) int {
		return int(sub.Key - key)
	})
	if !found {
		return nil
	}
	return w.Subscriptions[i]
}

// FindSubscriptionByID finds a subscription by its public id, or returns nil.
func (w *WorkspaceConfig) FindSubscriptionByID(id string) *SubscriptionConfig {
	for _, subConfig := range w.Subscriptions {
		if subConfig.ID == id {
			return subConfig
		}
	}
	return nil
}

// ApplyErasures returns an event, read after this configuration, with the pending erasures applied.
func (w *WorkspaceConfig) ApplyErasures(event *webhook.Event) *webhook.Event {
	return event.ApplyErasures(w.pendingErasures)
}

// ReadEvents reads events of the workspace, with the pending erasures applied.
func (w *WorkspaceConfig) ReadEvents(r store.Reader, seqs ...int64) (map[int64]*webhook.Event, error) {
	events, err := r.GetEvents(w.Key, seqs...)
	for seq, event := range events {
		events[seq] = w.ApplyErasures(event)
	}
	return events, err
}
