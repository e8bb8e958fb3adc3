package history

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/recado-dev/recado/internal/service/auth"
	"github.com/recado-dev/recado/internal/webhook"
)

// Window is a time range that ends now, divided into equal buckets.
type Window struct {
	BucketSize  time.Duration // a minute, or whole hours
	BucketCount int
}

// GetActivity returns, by subscription id, the attempt statistics of each bucket of the window, oldest first.
// It reads roll-ups, so its cost does not depend on the number of attempts.
func (s *Service) GetActivity(
	ctx context.Context, caller *auth.Caller, window Window, subscriptionIDs ...string,
) (map[string][]webhook.AttemptStats, error) {
	now := s.Clock.Now()
	start := now.Truncate(window.BucketSize).Add(-time.Duration(window.BucketCount-1) * window.BucketSize)
	byID, byKey := map[string][]webhook.AttemptStats{}, map[int64][]webhook.AttemptStats{}
	for _, id := range subscriptionIDs {
		sub, err := caller.GetSubscription(webhook.ScopeRead, id)
		if err != nil {
			return nil, err
		}
		buckets := make([]webhook.AttemptStats, window.BucketCount)
		for i := range buckets {
			buckets[i].Start = start.Add(time.Duration(i) * window.BucketSize)
		}
		byID[id], byKey[sub.Key] = buckets, buckets
	}
	addToBucket := func(key int64, stats webhook.AttemptStats) {
		if !stats.Start.Before(start) && !webhook.IsInFuture(stats.Start, now) {
			byKey[key][min(int(stats.Start.Sub(start)/window.BucketSize), window.BucketCount-1)].Add(stats)
		}
	}

	// Roll-ups first: a minute that closes between the two reads is then missed once, not counted twice.
	reader, keys := s.Store.Read(ctx), slices.Collect(maps.Keys(byKey))
	rollups, err := reader.ListRollups(keys, min(window.BucketSize, time.Hour), start)
	if err != nil {
		return nil, err
	}
	for _, rollup := range rollups {
		addToBucket(rollup.Subscription, rollup.AttemptStats)
	}
	healthByKey, err := reader.GetHealth(keys...)
	for key, health := range healthByKey {
		addToBucket(key, health.CurrentMinute)
	}
	return byID, err
}
