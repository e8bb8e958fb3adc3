package telemetry

import (
	"log/slog"
	"strings"
	"testing"
	"time"
)

func TestLoggerSuppressesAndCountsRepeatedWarnings(t *testing.T) {
	var output strings.Builder
	handler := NewLogger(&output, "text", slog.LevelInfo).With("node", 1).Handler()
	start := time.Now()
	logRepeatedly := func(count int, level slog.Level, message string, offset time.Duration) {
		for range count {
			if err := handler.Handle(t.Context(), slog.NewRecord(start.Add(offset), level, message, 0)); err != nil {
				t.Fatal(err)
			}
		}
	}
	logRepeatedly(100, slog.LevelWarn, "outage", 0)
	logRepeatedly(1, slog.LevelWarn, "other", 0)
	logRepeatedly(100, slog.LevelError, "bug", 0)
	logRepeatedly(1, slog.LevelWarn, "outage", time.Minute)
	for text, expected := range map[string]int{
		"msg=outage": maxWarningsPerMinute + 1, "msg=other": 1, "msg=bug": 100, "suppressed=90": 1,
	} {
		if actual := strings.Count(output.String(), text); actual != expected {
			t.Errorf("%d lines have %s, expected %d", actual, text, expected)
		}
	}
}
