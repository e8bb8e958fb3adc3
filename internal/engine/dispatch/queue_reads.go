package dispatch

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/recado-dev/recado/internal/clock"
	"github.com/recado-dev/recado/internal/engine/configcache"
	"github.com/recado-dev/recado/internal/engine/scheduler"
	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/webhook"
)

const (
	// fullScanInterval is how often every shard is scanned, in case a wakeup was lost, and idle queues are evicted.
	fullScanInterval = time.Minute
	// maxRangeBytes bounds the events read with one range query. The others are read at their attempt.
	maxRangeBytes = 8 << 20
)

// runScans runs the queries that the task loader asks for, until ctx is done.
func (d *Dispatcher) runScans(ctx context.Context) {
	fullScans := time.Tick(fullScanInterval)
	for {
		isFull := false
		select {
		case <-d.loader.scanNeeded:
		case <-fullScans:
			isFull = true
			d.updateScheduler(d.scheduler.EvictIdleQueues)
		case <-ctx.Done():
			return
		}
		var scan backlogScan
		d.updateScheduler(func(time.Time) { scan = d.loader.takeScan(isFull) })
		d.fetchRanges(ctx, &scan)
		for err := d.scanBacklogs(ctx, &scan); err != nil; err = d.scanBacklogs(ctx, &scan) {
			if !clock.Sleep(ctx, errorRetryDelay) {
				return
			}
			d.Log.Warn("cannot scan for due deliveries; retrying", "error", err)
		}
	}
}

// fetchRanges offers the tasks of the scan's ranges with two queries, where each subscription would make two of its
// own. It adds the workspaces that it cannot fetch to the scan.
func (d *Dispatcher) fetchRanges(ctx context.Context, scan *backlogScan) {
	configs := map[int64]*configcache.WorkspaceConfig{}
	var ranges []store.TaskRange
	taskBudget := int64(maxRangeTasks)
	for _, r := range scan.ranges {
		if configs[r.workspace] == nil {
			configs[r.workspace], _ = d.Cache.GetWorkspace(ctx, r.workspace, 0) // the backlog scan reports any error
		}
		config := configs[r.workspace]
		if config == nil || (r.throughSeq-r.afterSeq)*int64(len(config.Subscriptions)) > taskBudget {
			scan.addWorkspace(r.workspace)
			continue
		}
		for _, sub := range config.Subscriptions {
			taskBudget -= r.throughSeq - r.afterSeq
			ranges = append(ranges, store.TaskRange{Subscription: sub.Key, AfterSeq: r.afterSeq, ThroughSeq: r.throughSeq})
		}
	}
	reader := d.Store.Read(ctx)
	tasks, err := reader.ListNewTasks(ranges)
	var events map[store.EventKey]*webhook.Event
	if err == nil {
		events, err = reader.GetTaskEvents(limitEventBytes(tasks, maxRangeBytes))
	}
	if err != nil {
		for workspace := range configs {
			scan.addWorkspace(workspace)
		}
	} else if len(tasks) > 0 {
		items := make([]*scheduler.Item, len(tasks))
		for i, task := range tasks {
			items[i] = buildItem(configs[task.Workspace], task, events[store.EventKey{Workspace: task.Workspace, Seq: task.Seq}])
		}
		d.updateScheduler(func(now time.Time) { d.loader.offerItems(items, now) })
	}
}

func (d *Dispatcher) scanBacklogs(ctx context.Context, scan *backlogScan) error {
	var shards []int64
	for shard, epoch := range scan.shardEpochs {
		if epoch != 0 {
			shards = append(shards, int64(shard))
		}
	}
	readAt, workspaces := d.Clock.Now(), slices.Collect(maps.Keys(scan.workspaces))
	backlogs, err := d.Store.Read(ctx).ListBacklogs(shards, workspaces, readAt.Add(-webhook.MaxRetryAfter))
	if err == nil {
		d.updateScheduler(func(now time.Time) { d.loader.finishScan(scan, backlogs, readAt, now) })
	}
	return err
}

// refillWindow reads a subscription's next due tasks for the scheduler.
func (d *Dispatcher) refillWindow(read *scheduler.ReadRequest) {
	items, nextDueAt, err := d.readDueItems(read)
	if err != nil {
		if !errors.Is(err, store.ErrUnavailable) { // an outage has its own warning and metric
			d.reportLocalFailure(read.Workspace, err)
		}
		items, nextDueAt = nil, d.Clock.Now().Add(errorRetryDelay)
	}
	d.updateScheduler(func(now time.Time) {
		d.readCount--
		d.scheduler.FinishRead(read, items, nextDueAt, now)
	})
}

// readDueItems finds nothing for a subscription that the cache does not have yet. Its arrival there triggers a scan.
func (d *Dispatcher) readDueItems(read *scheduler.ReadRequest) ([]*scheduler.Item, time.Time, error) {
	config, err := d.Cache.GetWorkspace(d.workCtx, read.Workspace, 0)
	if err != nil || config.FindSubscription(read.Subscription) == nil {
		return nil, webhook.MaxTime, store.IgnoreNotFound(err)
	}
	sub, reader := config.FindSubscription(read.Subscription), d.Store.Read(d.workCtx)
	rows, err := reader.ListNextTasks(sub.Key, sub.Generation, read.RowLimit())
	if err != nil {
		return nil, webhook.MaxTime, err
	}
	tasks, nextDueAt := read.SelectDueTasks(rows, d.Clock.Now())
	var seqs []int64
	for _, task := range limitEventBytes(tasks, read.MaxEventBytes) {
		seqs = append(seqs, task.Seq)
	}
	events, err := reader.GetEvents(config.Key, seqs...)
	items := make([]*scheduler.Item, len(tasks))
	for i, task := range tasks {
		items[i] = buildItem(config, task, events[task.Seq])
	}
	return items, nextDueAt, err
}

// limitEventBytes returns the first tasks whose events fit in maxBytes. The others' events are read at their attempt.
func limitEventBytes(tasks []*webhook.Task, maxBytes int) []*webhook.Task {
	for i, task := range tasks {
		maxBytes -= task.Size
		if maxBytes < 0 {
			return tasks[:i]
		}
	}
	return tasks
}

// buildItem accepts a nil event.
func buildItem(config *configcache.WorkspaceConfig, task *webhook.Task, event *webhook.Event) *scheduler.Item {
	if event != nil {
		event = config.ApplyErasures(event)
	}
	limits := config.FindSubscription(task.Subscription).Limits
	return &scheduler.Item{Task: *task, Event: event, Limits: limits, Revision: config.Revision}
}
