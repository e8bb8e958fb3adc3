package client

import (
	"context"
	"iter"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/recado-dev/recado/rest"
)

const maxPageSize = 200

// list yields the rows of a paginated list, and fetches each page on demand. An error ends the sequence.
func list[T any](ctx context.Context, c *connection, query url.Values, path ...string) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		r := request{method: http.MethodGet, path: path, query: url.Values{"limit": {strconv.Itoa(maxPageSize)}}}
		maps.Copy(r.query, query)
		for {
			var page rest.Page[T]
			if err := c.sendWithRetries(ctx, r, &page); err != nil {
				yield(*new(T), err)
				return
			}
			for _, row := range page.Data {
				if !yield(row, nil) {
					return
				}
			}
			if page.Meta.Pagination.NextCursor == "" {
				return
			}
			r.query.Set("cursor", page.Meta.Pagination.NextCursor)
		}
	}
}

// Collect reads all rows of a list into a slice.
func Collect[T any](rows iter.Seq2[T, error]) ([]T, error) {
	var all []T
	for row, err := range rows {
		if err != nil {
			return nil, err
		}
		all = append(all, row)
	}
	return all, nil
}

// buildQuery omits empty parameters.
func buildQuery(parameters map[string]string) url.Values {
	query := url.Values{}
	for name, value := range parameters {
		if value != "" {
			query.Set(name, value)
		}
	}
	return query
}

func formatTimeParameter(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return rest.Time{Time: t}.String()
}
