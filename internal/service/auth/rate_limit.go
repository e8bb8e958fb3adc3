package auth

import (
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/recado-dev/recado/internal/apperror"
	"github.com/recado-dev/recado/internal/webhook"
)

// The rate limit of one principal on one node.
const (
	requestsPerSecond = 100
	requestBurst      = 500
)

var errRateLimit = apperror.NewRetryableError(apperror.CodeRateLimited,
	"At most %d requests a second, in bursts of %d", requestsPerSecond, requestBurst)

type rateLimitKey struct {
	workspaceKey int64
	principal    webhook.Principal
}

// rateLimiter has a token bucket for each recently active principal. Full buckets are evicted once a minute.
type rateLimiter struct {
	mu        sync.Mutex
	buckets   map[rateLimitKey]*rate.Limiter
	evictedAt time.Time
}

func (l *rateLimiter) allowRequest(key rateLimitKey, now time.Time) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if now.Sub(l.evictedAt).Abs() > time.Minute || l.buckets == nil {
		active := map[rateLimitKey]*rate.Limiter{}
		for otherKey, bucket := range l.buckets {
			if bucket.TokensAt(now) < requestBurst {
				active[otherKey] = bucket
			}
		}
		l.buckets, l.evictedAt = active, now
	}
	if l.buckets[key] == nil {
		l.buckets[key] = rate.NewLimiter(requestsPerSecond, requestBurst)
	}
	return l.buckets[key].AllowN(now, 1)
}
