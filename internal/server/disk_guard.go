package server

import (
	"context"
	"time"

	"github.com/recado-dev/recado/internal/clock"
)

const diskCheckInterval = 250 * time.Millisecond

// runDiskGuard suspends publishing while the data directory is low on space. The remaining space is for recording the
// deliveries of accepted events, and for retention, which needs space in order to free more.
func (s *Server) runDiskGuard(ctx context.Context) {
	for clock.Sleep(ctx, diskCheckInterval) {
		s.checkDiskSpace(ctx)
	}
}

func (s *Server) checkDiskSpace(ctx context.Context) {
	free, err := getFreeDiskBytes(s.settings.DataDir)
	if err != nil {
		s.env.Log.Warn("cannot read the free disk space", "error", err)
		return
	}
	s.monitoring.freeDiskBytes.Store(free)
	reserve := int64(s.settings.MinFreeMB) << 20
	wasLow := s.publisher.SuspensionError() != nil
	if wasLow {
		reserve += reserve / 8 // hysteresis
	}
	isLow := free < reserve
	if isLow {
		// Free pages inside the database file count too, but the write-ahead log cannot use them.
		reusable, err := s.store.Read(ctx).CheckpointAndGetFreeBytes()
		isLow = err != nil || free+reusable < reserve || free < reserve/2
	}
	switch {
	case isLow && !wasLow:
		s.publisher.Suspend("The server is low on disk space; try again later")
		s.env.Log.Warn("disk space is low; publishing is suspended. Free some space, or lower --retention",
			"free_mb", free>>20, "min_free_mb", s.settings.MinFreeMB)
	case wasLow && !isLow:
		s.publisher.Suspend("")
		s.env.Log.Info("disk space is sufficient again; publishing is resumed", "free_mb", free>>20)
	}
}
