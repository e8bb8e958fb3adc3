package server

import (
	"context"
	"sync"
)

// stage is a group of goroutines that start and stop together.
type stage struct {
	tasks   []func(context.Context)
	cancel  context.CancelFunc
	running sync.WaitGroup
}

func (s *stage) add(task func(context.Context)) { s.tasks = append(s.tasks, task) }

func (s *stage) start(ctx context.Context) {
	ctx, s.cancel = context.WithCancel(context.WithoutCancel(ctx))
	for _, task := range s.tasks {
		s.running.Go(func() { task(ctx) })
	}
}

func (s *stage) stop() {
	s.cancel()
	s.running.Wait()
}
