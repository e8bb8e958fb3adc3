package webhook

import (
	"maps"
	"slices"
)

// ChangedFields returns the API names of the writable fields that differ between before and after.
func ChangedFields(before, after *Subscription) (fields []string) {
	sortPatterns := func(events []string) []string { return slices.Sorted(slices.Values(events)) }
	for _, field := range []struct {
		name string
		same bool
	}{
		{"url", before.URL == after.URL && before.Credentials.Password == after.Credentials.Password},
		{"events", slices.Equal(sortPatterns(before.EventPatterns), sortPatterns(after.EventPatterns))},
		{"include_data", before.IncludeData == after.IncludeData},
		{"format", before.Format == after.Format},
		{"filter", before.Filter == after.Filter},
		{"headers", maps.Equal(before.Credentials.Headers, after.Credentials.Headers)},
		{"description", before.Description == after.Description},
		{"enabled", before.Enabled == after.Enabled},
		{"policy", before.Policy == after.Policy},
		{"rate_limit", before.Limits.Rate == after.Limits.Rate},
		{"max_concurrency", before.Limits.Concurrency == after.Limits.Concurrency},
		{"ordered", before.Ordered == after.Ordered},
	} {
		if !field.same {
			fields = append(fields, field.name)
		}
	}
	return fields
}

// TransfersOwnership reports whether changing field makes the caller the subscription's owner. These fields decide what
// is sent and where, so a caller could otherwise obtain data with a more privileged owner's permissions.
func TransfersOwnership(field string) bool {
	return slices.Contains([]string{"url", "events", "include_data", "format", "filter", "headers"}, field)
}
