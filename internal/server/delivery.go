package server

import (
	"context"
	"time"

	"github.com/recado-dev/recado/internal/engine/configcache"
	"github.com/recado-dev/recado/internal/engine/dispatch"
	"github.com/recado-dev/recado/internal/engine/lease"
	"github.com/recado-dev/recado/internal/engine/recorder"
	"github.com/recado-dev/recado/internal/engine/uptime"
	"github.com/recado-dev/recado/internal/webhook"
	"github.com/recado-dev/recado/internal/webhook/format"
)

// deliveryEngine is the components that send and record attempts.
type deliveryEngine struct {
	formats    *format.Registry
	cache      *configcache.Cache
	leases     lease.Coordinator
	uptime     *uptime.Tracker
	dispatcher *dispatch.Dispatcher
}

func (s *Server) wireDelivery() {
	clk, log := s.env.Clock, s.env.Log
	s.formats = format.NewRegistry(s.settings.Brand)
	var poll configcache.PollFunc
	var batching recorder.Batching
	if s.settings.isClustered() {
		s.leases = lease.NewCluster(s.store, s.env.Leases, s.env.Version, log)
		poll, batching = s.store.PollChanges, recorder.ConcurrentWriterBatching
	} else {
		s.leases = lease.NewSingleNode(s.store, s.env.Version, log)
		batching = recorder.SingleWriterBatching
	}
	s.cache = configcache.New(s.store, s.egress, poll) // before the dispatcher, so that it gets each change first
	s.uptime = uptime.New(s.store, clk, func() bool { return s.leases.OutlastsTimeout(webhook.MaxTimeout) }, log)
	s.dispatcher = dispatch.New(dispatch.Options{
		Store: s.store, Cache: s.cache, Leases: s.leases, Formats: s.formats, Clock: clk, Log: log,
		Recorder: recorder.New(recorder.Options{
			Store: s.store, Leases: s.leases, Uptime: s.uptime, Clock: clk, Log: log, Batching: batching,
		}),
		ObserveAttempt: s.monitoring.observeAttempt,
	})
	s.coreStage.add(s.cache.Run)
	s.dispatchStage.add(func(ctx context.Context) { s.dispatcher.Run(ctx, time.Duration(s.settings.ShutdownTimeout)) })
	s.dispatchStage.add(s.uptime.Run)
}
