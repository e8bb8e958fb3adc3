package outboxrelay

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/recado-dev/recado/internal/apperror"
	"github.com/recado-dev/recado/internal/clock"
	"github.com/recado-dev/recado/internal/engine/ingest"
	"github.com/recado-dev/recado/internal/webhook"
)

// maxMessageBytes keeps the error messages of a whole batch within one MySQL packet.
const maxMessageBytes = 8000

// row is an outbox row that is being processed.
type row struct {
	id        int64
	eventID   uuid.UUID
	request   *ingest.EventRequest
	rejection error
}

// parse sets r.request, or returns why the row cannot be an event.
func (r *row) parse(
	parseEvent EventParser, event []byte, size int64, createdAt time.Time, clocks clock.Comparison,
) error {
	if size > webhook.MaxEventBytes {
		return apperror.NewError(apperror.CodeTooLarge,
			"An event must be at most %d bytes, and this one has %d", webhook.MaxEventBytes, size)
	}
	request, err := parseEvent(event)
	if err != nil {
		return err
	}
	request.DefaultID = r.eventID
	request.DefaultCreatedAt = createdAt
	request.WrittenAt = getWriteTime(createdAt, clocks)
	r.request = request
	return nil
}

// deriveEventID returns the same id each time that a row is read. It is a version 7 UUID like generated ids, because
// time-ordered ids are cheap to index. The nonce is hashed, since on MySQL it contains the server's MAC address.
func deriveEventID(id int64, nonce []byte, createdAt time.Time) uuid.UUID {
	sum := sha256.Sum256(strconv.AppendInt(nonce, id, 10))
	var derived uuid.UUID
	binary.BigEndian.PutUint64(derived[:], uint64(max(createdAt.UnixMilli(), 0))<<16)
	copy(derived[6:], sum[:])
	derived[6], derived[8] = derived[6]&0x0f|0x70, derived[8]&0x3f|0x80
	return derived
}

// formatErrorMessage returns the full error text, for the row's error column.
func (r *row) formatErrorMessage() string {
	return escapeToASCII(strings.ReplaceAll(r.rejection.Error(), "\n", "; "))
}

// formatReason returns only field paths and error codes. The result leaves the platform's database, and an error
// message may quote the row's values.
func (r *row) formatReason() string {
	appErr, ok := errors.AsType[*apperror.Error](r.rejection)
	if !ok {
		return string(apperror.CodeValidation)
	}
	if len(appErr.Issues) == 0 {
		return string(appErr.Code)
	}
	issues := make([]string, len(appErr.Issues))
	for i, issue := range appErr.Issues {
		issues[i] = strings.TrimPrefix(issue.Path+": "+issue.Code, ": ")
	}
	return escapeToASCII(strings.Join(issues, "; "))
}

// escapeToASCII escapes everything but printable ASCII, and truncates at maxMessageBytes. A character that the database
// cannot store would make markRejected fail.
func escapeToASCII(text string) string {
	var escaped []byte
	for _, c := range text {
		if len(escaped) >= maxMessageBytes {
			return string(escaped) + "..."
		}
		if ' ' <= c && c <= '~' {
			escaped = append(escaped, byte(c))
		} else {
			escaped = append(escaped, strings.Trim(strconv.QuoteRuneToASCII(c), "'")...)
		}
	}
	return string(escaped)
}
