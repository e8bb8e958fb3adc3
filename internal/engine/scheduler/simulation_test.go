package scheduler

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/recado-dev/recado/internal/webhook"
)

var seedCount = flag.Uint64("seeds", 300, "number of random seeds for the scheduler's property test")

// Each seed generates a random sequence of publishing, reading, sending and recording, in which the steps that the
// dispatcher executes outside its lock interleave arbitrarily. There is no periodic backlog scan to hide a lost wakeup.
func TestSchedulerSendsEachTaskOnceInOrderWithinLimits(t *testing.T) {
	t.Parallel()
	attemptTotal := 0
	for seed := range *seedCount {
		s := newSimulation(t, seed)
		for range 600 {
			s.runRandomStep()
			s.dispatchWork()
		}
		s.runUntilIdle()
		s.checkEmpty()
		attemptTotal += len(s.sent)
	}
	if attemptTotal < 50*int(*seedCount) {
		t.Fatalf("only %d attempts in %d simulations, expected at least 50 per simulation", attemptTotal, *seedCount)
	}
}

type taskKey struct {
	subscription int64
	webhook.TaskID
}

type versionedTaskKey struct {
	taskKey
	version int64
}

// simulation is a model of the dispatcher, the database and the receivers.
type simulation struct {
	*Scheduler
	*rand.Rand
	t    *testing.T
	seed uint64
	now  time.Time

	queues    []*modelQueue // by subscription
	shardLost map[int64]bool
	lastID    int64 // shared by sequence numbers, versions and revisions
	revision  int64
	// pendingSteps are the asynchronous steps in progress, which complete in random order.
	pendingSteps     []func()
	activeReadCount  int
	failureRate      float64 // the fraction of attempts that fail
	completionWeight int     // weight of completing a pending step, against 30 for all other actions

	unreleased map[taskKey]bool // from the start of an attempt until its release
	sent       map[versionedTaskKey]bool
}

func pickRandom[T any](s *simulation, choices ...T) T { return choices[s.IntN(len(choices))] }

func newSimulation(t *testing.T, seed uint64) *simulation {
	s := &simulation{
		Rand: rand.New(rand.NewPCG(seed, 7)), t: t, seed: seed, now: startTime,
		shardLost: map[int64]bool{}, unreleased: map[taskKey]bool{}, sent: map[versionedTaskKey]bool{},
	}
	s.Scheduler = New(Config{
		MaxSlots: pickRandom(s, 2, 3, 8, 16, 64), MaxUnrecordedResults: pickRandom(s, 1, 4, 100),
		MaxTotalWindowItems: pickRandom(s, 1, 10, 1000), MaxTotalWindowBytes: pickRandom(s, 0, 64<<10, 32<<20),
	})
	s.failureRate = pickRandom(s, 0, 0.1, 0.6)
	s.completionWeight = pickRandom(s, 20, 80, 300)
	workspaces := 1 + s.Int64N(3)
	for subscription := range 1 + s.Int64N(8) {
		s.queues = append(s.queues, &modelQueue{
			workspace: s.Int64N(workspaces), subscription: subscription,
			limits: s.generateLimits(), ordered: s.IntN(3) == 0,
		})
	}
	return s
}

func (s *simulation) generateLimits() webhook.Limits {
	return webhook.Limits{Rate: pickRandom(s, 0, 0, 0, 0.5, 20, 500), Concurrency: pickRandom(s, 1, 2, 5, 64)}
}

func (s *simulation) assertTrue(ok bool, format string, args ...any) {
	if !ok {
		s.t.Fatalf("seed %d, %+v: %s", s.seed, s.config, fmt.Sprintf(format, args...))
	}
}

func (s *simulation) allocateID() int64 {
	s.lastID++
	return s.lastID
}

func (s *simulation) enqueueStep(step func()) { s.pendingSteps = append(s.pendingSteps, step) }

func (s *simulation) runPendingStep() {
	if len(s.pendingSteps) > 0 {
		i := s.IntN(len(s.pendingSteps))
		step := s.pendingSteps[i]
		s.pendingSteps = slices.Delete(s.pendingSteps, i, i+1)
		step()
	}
}

func (s *simulation) runRandomStep() {
	q := pickRandom(s, s.queues...)
	switch n := s.IntN(30 + s.completionWeight); {
	case n < 14:
		s.publishEvents(q, true)
	case n < 17:
		s.publishEvents(q, false)
	case n < 18:
		s.addRedelivery(q)
	case n < 19:
		s.recoverTasks(q)
	case n < 20:
		s.changeLimits(q)
	case n < 21:
		s.loseShard(q.workspace)
	case n < 22:
		s.scanBacklog(q)
	case n < 30:
		s.now = s.now.Add(pickRandom(s, time.Millisecond, 8*time.Millisecond, 70*time.Millisecond, 3*time.Second))
		s.FireTimers(s.now)
	default:
		s.runPendingStep()
	}
	if len(s.pendingSteps) == 0 { // evictions are a minute apart, and no EnqueueTask call is delayed that long
		s.EvictIdleQueues(s.now)
	}
}

func (s *simulation) newItem(q *modelQueue, task webhook.Task) *Item {
	return &Item{Task: task, Event: &webhook.Event{}, Limits: q.limits, Revision: s.revision}
}

// publishEvents commits a batch of events, on this node if local is set and otherwise on another node.
func (s *simulation) publishEvents(q *modelQueue, local bool) {
	var items []*Item
	for range pickRandom(s, 1, 1, 1, 3, 20) {
		task := webhook.Task{
			TaskID: webhook.TaskID{Seq: s.allocateID()}, Workspace: q.workspace, Subscription: q.subscription,
			Generation: 1, DueAt: s.now, Size: pickRandom(s, 600, 600, 600, 40<<10, 1<<20),
		}
		if q.ordered && s.IntN(8) > 0 {
			task.OrderingKey, task.DueAt = strconv.Itoa(s.IntN(3)), webhook.MaxTime
		}
		q.addRow(task, s.now)
		items = append(items, s.newItem(q, task))
	}
	if !local {
		s.scanBacklog(q)
		return
	}
	s.enqueueStep(func() {
		for _, item := range items {
			if !s.shardLost[q.workspace] {
				s.EnqueueTask(item, s.now)
			}
		}
	})
}

func (s *simulation) addRedelivery(q *modelQueue) {
	q.addRow(webhook.Task{
		TaskID:    webhook.TaskID{Seq: s.Int64N(s.lastID + 1), RedeliveryID: s.allocateID()},
		Workspace: q.workspace, Subscription: q.subscription,
		Generation: webhook.ManualGeneration, Version: s.allocateID(), DueAt: s.now, Size: 600,
	}, s.now)
	s.scanBacklog(q)
}

// recoverTasks rewrites rows concurrently with the scheduler: some are in the window, in flight or being read.
func (s *simulation) recoverTasks(q *modelQueue) {
	for _, row := range q.rows {
		if !row.IsManual() && !row.DueAt.Equal(webhook.MaxTime) && s.IntN(2) == 0 {
			row.Version = s.allocateID()
			row.AttemptCount = 0
			row.DueAt = s.now
		}
	}
	s.scanBacklog(q)
}

func (s *simulation) changeLimits(q *modelQueue) {
	q.limits = s.generateLimits()
	q.startTimes = nil
	s.revision = s.allocateID()
	if !s.shardLost[q.workspace] {
		s.ResetWorkspace(q.workspace, true, s.now)
	}
}

func (s *simulation) loseShard(workspace int64) {
	if s.shardLost[workspace] {
		return
	}
	s.shardLost[workspace] = true
	s.ResetWorkspace(workspace, false, s.now)
	s.enqueueStep(func() {
		s.shardLost[workspace] = false
		for _, q := range s.queues {
			if q.workspace == workspace {
				s.scanBacklog(q)
			}
		}
	})
}

func (s *simulation) scanBacklog(q *modelQueue) {
	s.enqueueStep(func() {
		for _, first := range q.listFirstRows(1) {
			s.enqueueStep(func() {
				if !s.shardLost[q.workspace] {
					s.NotifyTaskDue(q.workspace, q.subscription, first.DueAt, s.now)
				}
			})
		}
	})
}

// runUntilIdle runs the pending steps and fires the timers until neither remain.
func (s *simulation) runUntilIdle() {
	for steps := 0; len(s.pendingSteps) > 0 || !s.NextTimerAt().Equal(webhook.MaxTime); steps++ {
		s.assertTrue(steps < 1_000_000, "the scheduler is not idle after 1,000,000 steps")
		if len(s.pendingSteps) == 0 {
			s.assertTrue(s.NextTimerAt().After(s.now), "a timer is set for the past")
			s.now = s.NextTimerAt()
			s.FireTimers(s.now)
		} else {
			s.runPendingStep()
		}
		s.dispatchWork()
	}
}
