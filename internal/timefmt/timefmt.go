// Package timefmt writes and reads times and durations as users see them in flags, messages and audit entries.
// The notation is defined in the public package rest, which may import nothing internal.
package timefmt

import (
	"time"

	"github.com/recado-dev/recado/rest"
)

// FormatTime returns RFC 3339 in UTC, with milliseconds.
func FormatTime(t time.Time) string { return rest.Time{Time: t}.String() }

// Duration has the text form 500ms, 10s, 24h or 30d.
type Duration time.Duration

func (d Duration) String() string { return rest.Duration(d).String() }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Duration) UnmarshalText(text []byte) error { return (*rest.Duration)(d).UnmarshalText(text) }
