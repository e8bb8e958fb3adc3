package server

import (
	"time"

	"github.com/recado-dev/recado/internal/engine/jobs"
	"github.com/recado-dev/recado/internal/engine/retention"
)

// wireJobsAndRetention adds the job runner and retention, which share one leader.
func (s *Server) wireJobsAndRetention() {
	isLeader := s.leases.RegisterSingleton("sweep") // the lease name is stored, and must not change
	runner := &jobs.Runner{Store: s.store, Clock: s.env.Clock, Log: s.env.Log, IsLeader: isLeader}
	if s.settings.isClustered() {
		runner.StateGracePeriod = jobs.ClusterStateGracePeriod
	}
	worker := &retention.Worker{
		Store: s.store, Clock: s.env.Clock, Log: s.env.Log, IsLeader: isLeader, Uptime: s.uptime,
		Period: time.Duration(s.settings.Retention),
	}
	s.producerStage.add(runner.Run)
	s.producerStage.add(worker.Run)
}
