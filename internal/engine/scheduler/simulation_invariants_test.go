package scheduler

import (
	"slices"
	"time"
)

func (s *simulation) checkStart(q *modelQueue, item *Item, key taskKey) {
	s.assertTrue(!s.shardLost[q.workspace], "task %v started on a lost shard", key)
	s.assertTrue(!s.unreleased[key], "task %v is in flight twice", key)
	s.assertTrue(!s.sent[versionedTaskKey{key, item.Version}], "task %v was sent again from a stale copy", key)
	s.assertTrue(!item.DueAt.After(s.now), "task %v started before it was due", key)
	s.assertTrue(s.unrecordedCount < s.config.MaxUnrecordedResults,
		"task %v started with %d results unrecorded", key, s.unrecordedCount)
	if item.OrderingKey != "" {
		head := q.findKeyHead(item.OrderingKey)
		s.assertTrue(head != nil && head.TaskID == item.TaskID, "task %v is not the first of its ordering key", key)
	}
	if item.Revision != s.revision {
		return // published before a change of limits, and enqueued after it
	}
	s.assertTrue(q.inFlight < q.limits.Concurrency,
		"task %v exceeded the concurrency limit of %d", key, q.limits.Concurrency)
	for i, start := range q.startTimes {
		allowed := q.limits.Rate * (s.now.Sub(start) + timerSlack).Seconds()
		s.assertTrue(q.limits.Rate == 0 || float64(len(q.startTimes)-i) <= allowed+1e-6,
			"task %v exceeded the rate limit of %v", key, q.limits.Rate)
	}
	if q.limits.Rate > 0 {
		q.startTimes = append(q.startTimes, s.now)
	}
}

func (s *simulation) checkBudgets() {
	s.assertTrue(s.usedSlots <= s.config.MaxSlots && s.timeoutPoolSlots <= s.config.MaxSlots/2,
		"%d slots are in use, %d in the timeout pool", s.usedSlots, s.timeoutPoolSlots)
	s.assertTrue(s.windowBytes <= s.config.MaxTotalWindowBytes, "windows contain %d bytes", s.windowBytes)
}

func (s *simulation) checkEmpty() {
	for _, q := range s.queues {
		s.assertTrue(len(q.rows) == 0, "%d tasks of subscription %d were never completed", len(q.rows), q.subscription)
	}
	counters := []int{
		s.usedSlots, s.timeoutPoolSlots, s.unrecordedCount, s.windowItems, s.windowBytes,
		s.slotWaiters.Len(), s.timeoutPoolWaiters.Len(), s.readWaiters.Len(), s.roundRobin.Len(),
	}
	s.assertTrue(slices.Min(counters) == 0 && slices.Max(counters) == 0,
		"final counters and list lengths = %v, expected all 0", counters)
	s.EvictIdleQueues(s.now.Add(time.Hour))
	s.EvictIdleQueues(s.now.Add(time.Hour))
	s.assertTrue(len(s.workspaces) == 0, "%d workspaces are never evicted", len(s.workspaces))
}
