package history

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/recado-dev/recado/internal/apperror"
	"github.com/recado-dev/recado/internal/service"
	"github.com/recado-dev/recado/internal/service/auth"
)

var errCursorRolledBack = apperror.NewError(apperror.CodeCursorExpired,
	"The database was restored to a point before that cursor; start again without a cursor, or with since")

// feedCursor is a position in the feed. A restored database reuses sequence numbers for other events, so the cursor
// also has its event's id.
type feedCursor struct {
	seq        int64
	eventID    uuid.UUID // uuid.Nil if the event was gone
	hasEventID bool      // false in a cursor that schema version 1 issued
}

func getFeedListName(caller *auth.Caller) string { return fmt.Sprint("feed", caller.Workspace.Key) }

func parseFeedCursor(caller *auth.Caller, q service.PageQuery) (feedCursor, error) {
	position, err := q.DecodeCursor(getFeedListName(caller))
	if position == "" {
		return feedCursor{seq: -1}, err
	}
	var cursor feedCursor
	seqText, idText, hasEventID := strings.Cut(position, ".")
	if cursor.seq, err = strconv.ParseInt(seqText, 10, 64); err == nil && hasEventID {
		cursor.eventID, err = uuid.Parse(idText)
	}
	if err != nil || cursor.seq < 0 {
		return feedCursor{}, service.ErrInvalidCursor
	}
	cursor.hasEventID = hasEventID
	return cursor, nil
}

// resolveFeedCursor returns the sequence number after which the query's cursor continues.
func (s *Service) resolveFeedCursor(ctx context.Context, caller *auth.Caller, q service.PageQuery) (int64, error) {
	cursor, err := parseFeedCursor(caller, q)
	if err != nil {
		return 0, err
	}
	reader, isRolledBack := s.Store.Read(ctx), cursor.seq > caller.State.LastSeq
	if !cursor.hasEventID {
		upgradeSeq, err := reader.GetUpgradeSeq(caller.Workspace.Key)
		if err != nil {
			return 0, err
		}
		isRolledBack = isRolledBack || cursor.seq > upgradeSeq
	} else {
		eventID, err := reader.FindEventID(caller.Workspace.Key, cursor.seq)
		if err != nil {
			return 0, err
		}
		isRolledBack = isRolledBack || eventID != uuid.Nil && eventID != cursor.eventID
	}
	if isRolledBack {
		return 0, errCursorRolledBack
	}
	return cursor.seq, nil
}

// encodeFeedCursor returns the cursor that continues after seq. It is the query's own if that has not moved.
func (s *Service) encodeFeedCursor(
	ctx context.Context, caller *auth.Caller, q service.PageQuery, seq int64,
) (string, error) {
	if current, err := parseFeedCursor(caller, q); err != nil || current.seq == seq {
		return q.Cursor, err
	}
	eventID, err := s.Store.Read(ctx).FindEventID(caller.Workspace.Key, seq)
	return service.EncodeCursor(getFeedListName(caller), fmt.Sprintf("%d.%x", seq, eventID[:])), err
}
