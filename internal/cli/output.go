package cli

import (
	"strings"

	"github.com/recado-dev/recado/internal/cli/terminal"
	"github.com/recado-dev/recado/internal/webhook"
)

// formatCappedCount formats a count that the server caps at [webhook.MaxResultCount].
func formatCappedCount(count int, singular, plural string) string {
	text := terminal.FormatCount(count, singular, plural)
	if count >= webhook.MaxResultCount {
		return "at least " + text
	}
	return text
}

// formatDetail formats a response excerpt or a network error as the suffix of a line.
func formatDetail(text string) string {
	return strings.TrimRight("  "+terminal.Truncate(text, 120), " ")
}

// printDeleted prints the result of a deletion, or returns err if it failed.
func printDeleted(out *terminal.Printer, label, id string, err error) error {
	if err != nil {
		return err
	}
	return out.PrintResult(map[string]any{"id": id, "deleted": true}, "%s %s.", label, id)
}
