package migrations

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/recado-dev/recado/internal/clock"
	"github.com/recado-dev/recado/internal/storage/sqldb"
)

const progressInterval = 5 * time.Second

// ProgressLog logs the current activity periodically, so an operation that ends sooner logs nothing through it.
type ProgressLog struct {
	log        *slog.Logger
	activity   atomic.Pointer[progressActivity]
	backendPID atomic.Int64 // of the PostgreSQL session that does the work, or 0
}

type progressActivity struct {
	message    string
	attributes []any
}

// StartProgressLog reports until stop is called. log may be nil.
func StartProgressLog(ctx context.Context, db sqldb.DB, log *slog.Logger) (p *ProgressLog, stop func()) {
	if log == nil {
		log = slog.New(slog.DiscardHandler)
	}
	p = &ProgressLog{log: log}
	p.SetActivity("checking the schema version")
	ctx, cancel := context.WithCancel(ctx)
	startedAt := time.Now()
	var reporter sync.WaitGroup
	reporter.Go(func() {
		for clock.Sleep(ctx, progressInterval) {
			activity := p.activity.Load()
			activityLog := log
			blockingPIDs := findBlockingPIDs(ctx, db, p.backendPID.Load())
			if blockingPIDs != "" {
				activityLog = log.With("blocked_by_pids", blockingPIDs)
			}
			elapsed := time.Since(startedAt).Round(time.Second)
			activityLog.With(activity.attributes...).Info(activity.message, "elapsed", elapsed)
		}
	})
	return p, func() {
		cancel()
		reporter.Wait()
	}
}

// SetActivity sets what is logged next, and reports whether message differs from the previous one.
func (p *ProgressLog) SetActivity(message string, attributes ...any) (isNew bool) {
	previous := p.activity.Swap(&progressActivity{message, attributes})
	return previous == nil || previous.message != message
}

// findBlockingPIDs lists the PostgreSQL sessions whose locks backendPID waits for. It returns "" on any failure.
func findBlockingPIDs(ctx context.Context, db sqldb.DB, backendPID int64) string {
	if backendPID == 0 {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	pids, _ := sqldb.QueryScalar[string](db.Read(ctx), `SELECT array_to_string(pg_blocking_pids($1), ',')`, backendPID)
	return pids
}
