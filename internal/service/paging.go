package service

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/recado-dev/recado/internal/apperror"
	"github.com/recado-dev/recado/internal/webhook"
)

// The number of rows in a page.
const (
	DefaultPageSize = 50
	MaxPageSize     = 200
)

const (
	// maxScannedRows bounds the rows that a filter without an index examines. The page then ends early, with a cursor.
	maxScannedRows = 2 * webhook.MaxResultCount
	scanBatchSize  = 1000
	// maxPageBytes ends a page with payloads early.
	maxPageBytes = 4 << 20
)

// ErrInvalidCursor is returned for a cursor that the list did not issue.
var ErrInvalidCursor = apperror.InvalidQuery("cursor", "invalid_cursor",
	"Not a cursor of this list; use next_cursor as it was given")

// PageQuery selects one page of a list.
type PageQuery struct {
	Limit  int // 0 means DefaultPageSize
	Cursor string
}

// Page is one page of a list.
type Page[T any] struct {
	Items      []T
	NextCursor string // empty on the last page
}

// PageSize returns the effective limit.
func (q PageQuery) PageSize() int { return cmp.Or(q.Limit, DefaultPageSize) }

// EncodeCursor includes the list's name, so that no other list accepts the cursor. position is a string or an integer.
func EncodeCursor(listName string, position any) string {
	return base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, "%s/%v", listName, position))
}

// DecodeCursor returns the cursor's position, or "" if there is no cursor.
func (q PageQuery) DecodeCursor(listName string) (string, error) {
	if q.Cursor == "" {
		return "", nil
	}
	text, err := base64.RawURLEncoding.DecodeString(q.Cursor)
	position, hasName := strings.CutPrefix(string(text), listName+"/")
	if err != nil || !hasName || position == "" || !webhook.IsStorableText(position) {
		return "", ErrInvalidCursor
	}
	return position, nil
}

// DecodeDescendingCursor is DecodeCursor for a list in descending numeric order, which starts at math.MaxInt64.
func (q PageQuery) DecodeDescendingCursor(listName string) (int64, error) {
	position, err := q.DecodeCursor(listName)
	if position == "" {
		return math.MaxInt64, err
	}
	number, err := strconv.ParseInt(position, 10, 64)
	if err != nil || number < 0 {
		return 0, ErrInvalidCursor
	}
	return number, nil
}

// FetchPage returns a page of a list ordered by id. decodeCursor is a method of q, and fetch returns the rows after an
// id.
func FetchPage[T, ID any](
	q PageQuery, listName string, decodeCursor func(string) (ID, error), getID func(T) ID,
	fetch func(after ID, limit int) ([]T, error),
) (page Page[T], err error) {
	after, err := decodeCursor(listName)
	if err != nil {
		return page, err
	}
	size := q.PageSize()
	page.Items, err = fetch(after, size+1) // the extra row shows that there is a next page
	if len(page.Items) > size {
		page.Items = page.Items[:size]
		page.NextCursor = EncodeCursor(listName, getID(page.Items[size-1]))
	}
	return page, err
}

// SlicePage is FetchPage for a list that is in memory, sorted by id.
func SlicePage[T any](q PageQuery, listName string, sorted []T, getID func(T) string) (Page[T], error) {
	return FetchPage(q, listName, q.DecodeCursor, getID, func(after string, _ int) ([]T, error) {
		for len(sorted) > 0 && getID(sorted[0]) <= after {
			sorted = sorted[1:]
		}
		return sorted, nil
	})
}

// ScanRows returns up to limit rows that match, after skipping offset of them. fetch returns the rows that follow last,
// which is nil at first. If the list continues, the result's last is the row after which it does.
func ScanRows[T any](
	limit, offset int, fetch func(last *T, count int) ([]*T, error), matches func(*T) bool,
) (rows []*T, last *T, err error) {
	count := offset + limit + 1
	for scanned := 0; scanned < maxScannedRows; scanned, count = scanned+count, scanBatchSize {
		batch, err := fetch(last, count)
		if err != nil {
			return nil, nil, err
		}
		for _, row := range batch {
			switch {
			case !matches(row):
			case offset > 0:
				offset--
			case len(rows) == limit:
				return rows, last, nil
			default:
				rows = append(rows, row)
			}
			last = row
		}
		if len(batch) < count {
			return rows, nil, nil
		}
	}
	return rows, last, nil
}

// TruncateBySize shortens a result of ScanRows to the rows whose payloads fit in a page. It keeps at least one row.
func TruncateBySize[T any](rows []*T, last *T, getSize func(*T) int) ([]*T, *T) {
	totalBytes := 0
	for i, row := range rows {
		totalBytes += getSize(row)
		if totalBytes >= maxPageBytes && i+1 < len(rows) {
			return rows[:i+1], row
		}
	}
	return rows, last
}
