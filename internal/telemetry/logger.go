package telemetry

import (
	"context"
	"io"
	"log/slog"
	"sync"
	"time"
)

// maxWarningsPerMinute applies to each message. During an outage, every request and retry logs the same one.
const maxWarningsPerMinute = 10

// NewLogger returns a logger that writes JSON if format is "json", and text otherwise. It throttles repeated
// warnings, so callers need no throttle of their own.
func NewLogger(w io.Writer, format string, level slog.Level) *slog.Logger {
	options := &slog.HandlerOptions{Level: level}
	var handler slog.Handler = slog.NewTextHandler(w, options)
	if format == "json" {
		handler = slog.NewJSONHandler(w, options)
	}
	return slog.New(throttlingHandler{handler, &warningThrottle{windows: map[string]*throttleWindow{}}})
}

// throttlingHandler drops warnings above the limit, and adds their count to the next one that it logs.
type throttlingHandler struct {
	slog.Handler
	throttle *warningThrottle
}

func (h throttlingHandler) Handle(ctx context.Context, record slog.Record) error {
	if record.Level == slog.LevelWarn {
		isAllowed, suppressedCount := h.throttle.countWarning(record.Message, record.Time)
		if !isAllowed {
			return nil
		} else if suppressedCount > 0 {
			record = record.Clone()
			record.AddAttrs(slog.Int("suppressed", suppressedCount))
		}
	}
	return h.Handler.Handle(ctx, record)
}

func (h throttlingHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return throttlingHandler{h.Handler.WithAttrs(attrs), h.throttle}
}

func (h throttlingHandler) WithGroup(name string) slog.Handler {
	return throttlingHandler{h.Handler.WithGroup(name), h.throttle}
}

// warningThrottle is a fixed-window rate limiter.
type warningThrottle struct {
	mu      sync.Mutex
	windows map[string]*throttleWindow // by message; bounded, because messages are constants
}

type throttleWindow struct {
	start time.Time
	count int
}

func (t *warningThrottle) countWarning(message string, now time.Time) (isAllowed bool, suppressedCount int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	window := t.windows[message]
	if window == nil || now.Sub(window.start) >= time.Minute {
		if window != nil {
			suppressedCount = max(0, window.count-maxWarningsPerMinute)
		}
		window = &throttleWindow{start: now}
		t.windows[message] = window
	}
	window.count++
	return window.count <= maxWarningsPerMinute, suppressedCount
}
