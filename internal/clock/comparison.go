package clock

import "time"

// databasePrecision is the resolution of the times read from a database.
const databasePrecision = time.Millisecond

// Comparison is one reading of a database's clock, taken between two readings of a Clock.
// It converts times between the two. Where the skew is uncertain, a converted time errs toward the past.
type Comparison struct {
	Before, Database, After time.Time
}

// getSkewBounds returns how far the database's clock may be ahead, or zeros if the readings allow for no skew.
func (c Comparison) getSkewBounds() (lower, upper time.Duration) {
	lower, upper = c.Database.Sub(c.After)-databasePrecision, c.Database.Sub(c.Before)+databasePrecision
	if lower <= 0 && upper >= 0 {
		return 0, 0
	}
	return lower, upper
}

// ToLocalTime converts a time of the database's clock.
func (c Comparison) ToLocalTime(t time.Time) time.Time {
	_, upper := c.getSkewBounds()
	return t.Add(-upper)
}

// ToDatabaseTime converts a time of the local clock.
func (c Comparison) ToDatabaseTime(t time.Time) time.Time {
	lower, _ := c.getSkewBounds()
	return t.Add(lower)
}
