package outboxrelay

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"runtime/debug"

	"github.com/recado-dev/recado/internal/apperror"
	"github.com/recado-dev/recado/internal/engine/ingest"
)

var errRowPanicked = apperror.NewError(apperror.CodeInternal,
	"Recado panicked while processing this row; its log has the stack trace")

// recoverPanic returns errRowPanicked if action panics. Otherwise the row would end the process at every start.
func recoverPanic(log *slog.Logger, action func() error) (err error) {
	defer func() {
		value := recover()
		if value == nil {
			return
		}
		cause := fmt.Sprintf("%T", value) // the value may quote a payload
		if runtimeErr, ok := value.(runtime.Error); ok {
			cause = runtimeErr.Error()
		}
		log.Error("panic while processing an outbox row", "cause", cause, "stack", string(debug.Stack()))
		err = errRowPanicked
	}()
	return action()
}

// publishEach is Publisher.PublishEach, but it bisects a batch that panics and rejects only the events that cause it.
// Publishing the others again is safe, since their ids are fixed.
func (r *Relay) publishEach(ctx context.Context, requests []*ingest.EventRequest) (results []ingest.Result, err error) {
	err = recoverPanic(r.options.Log, func() (err error) {
		results, err = r.options.Publisher.PublishEach(ctx, requests)
		return err
	})
	if !errors.Is(err, errRowPanicked) {
		return results, err
	}
	if len(requests) == 1 {
		return []ingest.Result{{Err: err}}, nil
	}
	if results, err = r.publishEach(ctx, requests[:len(requests)/2]); err != nil {
		return nil, err
	}
	remaining, err := r.publishEach(ctx, requests[len(requests)/2:])
	return append(results, remaining...), err
}
