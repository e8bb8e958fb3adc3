package scheduler

import (
	"time"

	"github.com/recado-dev/recado/internal/webhook"
)

// dispatchWork starts every attempt and read that the scheduler allows, as the dispatcher does after each change.
func (s *simulation) dispatchWork() {
	for item := s.StartAttempt(s.now); item != nil; item = s.StartAttempt(s.now) {
		s.simulateAttempt(s.queues[item.Subscription], item)
	}
	for ; s.activeReadCount < 2; s.activeReadCount++ {
		read := s.StartRead(s.now)
		if read == nil {
			break
		}
		s.enqueueStep(func() { s.executeRead(s.queues[read.Subscription], read) })
	}
	s.checkBudgets()
}

func (s *simulation) executeRead(q *modelQueue, read *ReadRequest) {
	tasks, nextDue := read.SelectDueTasks(q.listFirstRows(read.RowLimit()), s.now)
	var items []*Item
	for _, task := range tasks {
		items = append(items, s.newItem(q, *task))
	}
	if s.IntN(20) == 0 {
		items, nextDue = nil, s.now.Add(time.Second)
	}
	s.enqueueStep(func() {
		s.activeReadCount--
		s.FinishRead(read, items, nextDue, s.now)
	})
}

func (s *simulation) simulateAttempt(q *modelQueue, item *Item) {
	key := taskKey{q.subscription, item.TaskID}
	s.checkStart(q, item, key)
	s.unreleased[key] = true
	q.inFlight++
	release := func(nextDue time.Time) {
		if s.shardLost[q.workspace] {
			nextDue = webhook.MaxTime
		}
		delete(s.unreleased, key)
		s.ReleaseTask(item, nextDue, s.now)
	}
	s.enqueueStep(func() {
		q.inFlight--
		if s.IntN(30) == 0 {
			s.FinishAttempt(item, NotSent, s.now)
			release(s.now.Add(time.Second))
			return
		}
		s.sent[versionedTaskKey{key, item.Version}] = true
		outcome, failed := Responded, s.Float64() < s.failureRate
		if failed {
			outcome = pickRandom(s, Responded, Overloaded, TimedOut)
		}
		s.FinishAttempt(item, outcome, s.now)
		s.enqueueStep(func() {
			nextDue := s.recordResult(q, item, failed)
			s.enqueueStep(func() { release(nextDue) })
		})
	})
}

// recordResult commits a result, and returns the due argument for ReleaseTask.
func (s *simulation) recordResult(q *modelQueue, item *Item, failed bool) time.Time {
	row := q.findRow(item.TaskID)
	s.assertTrue(row != nil, "task %v was sent after it had ended", item.TaskID)
	switch {
	case row.Version != item.Version && failed:
		return s.now
	case row.Version != item.Version:
		return webhook.MaxTime
	case failed && !row.IsManual() && row.AttemptCount < 2:
		row.AttemptCount++
		row.Version = s.allocateID()
		row.DueAt = s.now.Add(pickRandom(s, 0, 5*time.Millisecond, time.Hour))
		return row.DueAt
	}
	q.removeRow(row, s.now)
	if row.OrderingKey != "" {
		return s.now
	}
	return webhook.MaxTime
}
