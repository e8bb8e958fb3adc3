package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/recado-dev/recado/client"
	"github.com/recado-dev/recado/internal/cli/terminal"
)

// Exit codes.
const (
	exitFailed      = 1
	exitUsage       = 2
	exitUnavailable = 3 // the same command may succeed later
	exitInterrupted = 130
)

// stderr prints everything that is not a command's result.
var stderr = terminal.New(os.Stderr)

// routeSuffixPattern matches a server URL whose path ends in a prefix of the server's own routes.
var routeSuffixPattern = regexp.MustCompile(`[^/]/(admin|api|v1|docs|panel)/*\s*$`)

// usageError is an invalid or incomplete command line.
type usageError struct{ error }

func newUsageError(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// flattenError joins the lines of an error: a driver's may have several, and a supervisor shows only the last.
func flattenError(err error) error { return errors.New(strings.Join(strings.Fields(err.Error()), " ")) }

// formatStoreError reports a failure after a signal as an interruption, for which the drivers have their own errors.
func formatStoreError(ctx context.Context, err error) error {
	return cmp.Or(ctx.Err(), flattenError(err))
}

// reportError prints err with a hint, and returns the exit code.
func reportError(err error, serverURL string) int {
	if err == nil {
		return 0
	}
	stderr.SetStatus("")
	exitCode, message, hint := exitFailed, err.Error(), getHint(err, serverURL)
	parseErr, isParseError := errors.AsType[*kong.ParseError](err)
	_, isUsageError := errors.AsType[usageError](err)
	switch {
	case errors.Is(err, context.Canceled):
		exitCode, message, hint = exitInterrupted, "interrupted", ""
	case isParseError || isUsageError:
		exitCode = exitUsage
	case client.Temporary(err):
		exitCode = exitUnavailable
	}
	if isParseError && parseErr.Context != nil {
		hint = "see " + formatHelpCommand(parseErr.Context)
	}
	if hint != "" {
		message += " (" + hint + ")"
	}
	for line := range strings.SplitSeq(message, "\n") {
		stderr.PrintLine("recado: %s", strings.TrimSpace(line)) // drivers indent their causes with tabs
	}
	return exitCode
}

func formatHelpCommand(parsed *kong.Context) string {
	names := []string{"recado"}
	for _, element := range parsed.Path {
		if element.Command != nil {
			names = append(names, element.Command.Name)
		}
	}
	return strings.Join(names, " ") + " --help"
}

// getHint returns how to fix the error of an API request, or "".
func getHint(err error, serverURL string) string {
	if errors.Is(err, client.ErrNoAnswer) {
		return "is it running? --url or RECADO_URL sets its address"
	}
	apiErr, ok := errors.AsType[*client.Error](err)
	if !ok {
		return ""
	}
	switch apiErr.Code {
	case "":
		return "check --url or RECADO_URL"
	case client.ErrUnauthorized:
		return "the platform's commands take RECADO_ADMIN_KEY; a customer's take RECADO_KEY, or --workspace with --as"
	case client.ErrForbidden:
		return "use a key that has this permission"
	case client.ErrNotFound:
		if routeSuffixPattern.MatchString(serverURL) {
			return "--url or RECADO_URL takes the server's address alone, with no /admin or /api after it"
		}
		return "check the id with a list command"
	case client.ErrInternal:
		return "look for request " + apiErr.RequestID + " in the server's log"
	}
	return ""
}
