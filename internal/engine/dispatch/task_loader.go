package dispatch

import (
	"slices"
	"time"

	"github.com/recado-dev/recado/internal/clock"
	"github.com/recado-dev/recado/internal/engine/scheduler"
	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/webhook"
)

// Past these limits a workspace's new tasks are not fetched by range: each subscription reads its own queue.
const (
	maxRangeEvents = 512
	maxRangeTasks  = 8192
)

// taskLoader decides how each task in the database's queue reaches the scheduler. It does no I/O, and is guarded by
// the dispatcher's lock. There are two paths:
//
//   - A new event's tasks are offered with their event: straight from this node's commit or, for another node's commit,
//     from one range query. Each sequence number is offered once, which a workspace's cursor ensures.
//   - Everything else (retries, recoveries, overflow, a restart) is found by a backlog scan. That only wakes the
//     subscription, which then reads its own queue. It is always correct, so any doubtful case falls back to it.
type taskLoader struct {
	scheduler   *scheduler.Scheduler
	shards      [webhook.ShardCount]shardOwnership
	cursors     map[int64]workspaceCursor
	pendingScan backlogScan
	scanNeeded  clock.Signal
}

// shardOwnership is this node's lease on a shard.
type shardOwnership struct {
	epoch        int64 // 0 if this node does not send for the shard
	scannedEpoch int64 // the epoch under which the shard's stored Retry-After times were last read
	acquiredAt   time.Time
}

// workspaceCursor is the values of a workspace's state that the loader has acted on.
type workspaceCursor struct {
	lastSeq, routingRevision, wakeupCount int64
}

// seqRange is the events of a workspace in (afterSeq, throughSeq].
type seqRange struct {
	workspace, afterSeq, throughSeq int64
}

// backlogScan lists where the queue may have tasks that the scheduler does not know of.
type backlogScan struct {
	ranges      []seqRange
	workspaces  map[int64]bool
	shardEpochs [webhook.ShardCount]int64 // 0 for a shard that needs no scan
}

func (s *backlogScan) addWorkspace(workspace int64) {
	if s.workspaces == nil {
		s.workspaces = map[int64]bool{}
	}
	s.workspaces[workspace] = true
}

func newTaskLoader(s *scheduler.Scheduler) *taskLoader {
	return &taskLoader{scheduler: s, cursors: map[int64]workspaceCursor{}, scanNeeded: clock.NewSignal()}
}

func (l *taskLoader) ownsWorkspace(workspace int64) bool {
	return l.shards[webhook.ShardOf(workspace)].epoch != 0
}

func (l *taskLoader) requestWorkspaceScan(workspace int64) {
	l.pendingScan.addWorkspace(workspace)
	l.scanNeeded.Notify()
}

func (l *taskLoader) requestRange(r seqRange) {
	if r.throughSeq-r.afterSeq > maxRangeEvents || len(l.pendingScan.ranges) >= maxRangeTasks {
		l.requestWorkspaceScan(r.workspace)
		return
	}
	l.pendingScan.ranges = append(l.pendingScan.ranges, r)
	l.scanNeeded.Notify()
}

// enqueueCommitted offers the tasks of a commit on this node, which saves reading them back.
func (l *taskLoader) enqueueCommitted(
	items []*scheduler.Item, states []*webhook.WorkspaceState, eventCounts map[int64]int64, now time.Time,
) {
	for _, state := range states {
		cursor, isKnown := l.cursors[state.Workspace]
		switch previousSeq := state.LastSeq - eventCounts[state.Workspace]; {
		case !isKnown || !l.ownsWorkspace(state.Workspace):
			continue
		case cursor.lastSeq > previousSeq: // a poll saw the commit first, and its range is being fetched
			items = slices.DeleteFunc(items, func(item *scheduler.Item) bool { return item.Workspace == state.Workspace })
			continue
		case cursor.lastSeq < previousSeq: // another node committed in between
			l.requestRange(seqRange{state.Workspace, cursor.lastSeq, previousSeq})
		}
		cursor.lastSeq = state.LastSeq
		l.cursors[state.Workspace] = cursor
	}
	l.offerItems(items, now)
}

func (l *taskLoader) offerItems(items []*scheduler.Item, now time.Time) {
	for _, item := range items {
		switch shard := &l.shards[webhook.ShardOf(item.Workspace)]; shard.epoch {
		case 0:
		case shard.scannedEpoch:
			l.scheduler.EnqueueTask(item, now)
		default: // a stored Retry-After may not have been read yet
			l.requestWorkspaceScan(item.Workspace)
		}
	}
}

// applyStates follows every committed change of a workspace's state, of this node or of another.
func (l *taskLoader) applyStates(states []webhook.WorkspaceState, now time.Time) {
	for _, state := range states {
		previous, isKnown := l.cursors[state.Workspace]
		current := workspaceCursor{
			max(previous.lastSeq, state.LastSeq), max(previous.routingRevision, state.RoutingRevision),
			max(previous.wakeupCount, state.WakeupCount),
		}
		if current == previous || !l.ownsWorkspace(state.Workspace) {
			continue
		}
		l.cursors[state.Workspace] = current
		switch {
		case !isKnown || current.routingRevision != previous.routingRevision:
			l.scheduler.ResetWorkspace(state.Workspace, true, now)
			l.requestWorkspaceScan(state.Workspace)
		case current.wakeupCount != previous.wakeupCount:
			l.requestWorkspaceScan(state.Workspace)
		default:
			l.requestRange(seqRange{state.Workspace, previous.lastSeq, current.lastSeq})
		}
	}
}

func (l *taskLoader) acquireShard(shard int, epoch int64, now time.Time) {
	l.shards[shard].epoch, l.shards[shard].acquiredAt = epoch, now
	l.pendingScan.shardEpochs[shard] = epoch
	l.scanNeeded.Notify()
}

func (l *taskLoader) releaseShard(shard int, now time.Time) {
	l.shards[shard].epoch = 0
	l.scheduler.ForEachWorkspace(func(workspace int64, _ bool) {
		if webhook.ShardOf(workspace) == shard {
			l.scheduler.ResetWorkspace(workspace, false, now)
		}
	})
}

// releaseItem makes the scheduler stop tracking an item. A queue is read again only while this node owns its shard.
func (l *taskLoader) releaseItem(item *scheduler.Item, nextDueAt, now time.Time) {
	if !l.ownsWorkspace(item.Workspace) {
		nextDueAt = webhook.MaxTime
	}
	l.scheduler.ReleaseTask(item, nextDueAt, now)
}

// takeScan returns the pending scan and starts an empty one. With isFull, it covers every owned shard.
func (l *taskLoader) takeScan(isFull bool) (scan backlogScan) {
	scan, l.pendingScan = l.pendingScan, scan
	if isFull {
		for shard, ownership := range l.shards {
			scan.shardEpochs[shard] = ownership.epoch
		}
	}
	return scan
}

// finishScan wakes each subscription of backlogs, which were read at readAt, for when its first task is due.
func (l *taskLoader) finishScan(scan *backlogScan, backlogs []*store.Backlog, readAt, now time.Time) {
	for shard, epoch := range scan.shardEpochs {
		if epoch != 0 {
			l.shards[shard].scannedEpoch = epoch
		}
	}
	for _, backlog := range backlogs {
		if l.ownsWorkspace(backlog.Workspace) {
			l.scheduler.SetStoredDelay(backlog.Workspace, backlog.Subscription, backlog.DelayedUntil, readAt, now)
			l.scheduler.NotifyTaskDue(backlog.Workspace, backlog.Subscription, backlog.DueAt, now)
		}
	}
}
