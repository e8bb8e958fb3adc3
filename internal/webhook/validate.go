package webhook

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/recado-dev/recado/internal/apperror"
)

// Request limits.
const (
	MaxEventBytes        = 1 << 20
	MaxBatchEvents       = 1000
	MaxBatchBytes        = 16 << 20
	MaxBodyBytes         = 256 << 10
	MaxJSONDepth         = 128
	MaxURLLength         = 2048
	MaxDescriptionLength = 1000
	MaxNameLength        = 255
	MaxHeaders           = 20
	MaxFilterBytes       = 4 << 10
	MaxEventPatterns     = 20
	// MaxResultCount caps the counts in responses, and pagination offsets.
	MaxResultCount = 10_000
)

const (
	maxIssues    = 20
	maxListItems = 1000
)

var (
	idPattern            = regexp.MustCompile(`^[A-Za-z0-9_.:@|-]{1,128}$`)
	eventTypeNamePattern = regexp.MustCompile(`^[a-z0-9_]+(\.[a-z0-9_]+)*$`)
)

// Validator collects the validation issues of one request, so that one error reports all of them.
type Validator struct {
	issues []apperror.Issue
}

// AddIssue records an issue with the field at path. Issues beyond maxIssues are dropped.
func (v *Validator) AddIssue(path, code, format string, args ...any) {
	if len(v.issues) < maxIssues {
		v.issues = append(v.issues, apperror.Issue{Path: path, Code: code, Message: fmt.Sprintf(format, args...)})
	}
}

// Err returns a validation error with the recorded issues, or nil if there are none.
func (v *Validator) Err() error { return v.buildError(false) }

// QueryErr is Err for query parameters.
func (v *Validator) QueryErr() error { return v.buildError(true) }

func (v *Validator) buildError(isQueryError bool) error {
	if len(v.issues) == 0 {
		return nil
	}
	appErr := apperror.NewValidationError(v.issues...)
	appErr.IsQueryError = isQueryError
	return appErr
}

// Require adds an issue unless isPresent is true.
func (v *Validator) Require(path string, isPresent bool) {
	if !isPresent {
		v.AddIssue(path, "required", "Required")
	}
}

// CheckText checks free text. NUL is rejected because PostgreSQL cannot store it.
func (v *Validator) CheckText(path, value string, maxLength int) {
	if len(value) > maxLength && utf8.RuneCountInString(value) > maxLength {
		v.AddIssue(path, "too_big", "Must be at most %d characters", maxLength)
	} else if !IsStorableText(value) {
		v.AddIssue(path, "invalid_string", "Must be UTF-8 text without a NUL character")
	}
}

// IsStorableText reports whether both databases can hold value as text.
func IsStorableText(value string) bool {
	return utf8.ValidString(value) && !strings.ContainsRune(value, 0)
}

// CheckIdentifier checks a scope or a field name: 1 to MaxNameLength characters, without white space.
func (v *Validator) CheckIdentifier(path, value string) {
	if value == "" || strings.ContainsFunc(value, unicode.IsSpace) {
		v.AddIssue(path, "invalid_string", "Must not be empty or contain white space")
	}
	v.CheckText(path, value, MaxNameLength)
}

// CheckPlanName checks the name of a plan. Leading or trailing white space would silently prevent it from matching.
func (v *Validator) CheckPlanName(path, value string) {
	if value == "" || value != strings.TrimSpace(value) {
		v.AddIssue(path, "invalid_string", "Must not be empty, or start or end with white space")
	}
	v.CheckText(path, value, MaxNameLength)
}

// CheckEach checks the length of values, and calls check for each element.
func (v *Validator) CheckEach(path string, values []string, check func(path, value string)) {
	if len(values) > maxListItems {
		v.AddIssue(path, "too_big", "Must have at most %d entries", maxListItems)
		return
	}
	for i, value := range values {
		check(fmt.Sprintf("%s.%d", path, i), value)
	}
}

// CheckID checks an id that the platform chose.
func (v *Validator) CheckID(path, value string) {
	// A path segment of dots alone cannot be written in a URL.
	if !idPattern.MatchString(value) || value == "." || value == ".." {
		v.AddIssue(path, "invalid_string", "Must be 1 to 128 of A-Z a-z 0-9 _ . : @ | -")
	}
}

// CheckEventTypeName checks the name of an event type.
func (v *Validator) CheckEventTypeName(path, value string) {
	if len(value) > MaxNameLength || !eventTypeNamePattern.MatchString(value) {
		v.AddIssue(path, "invalid_string",
			"Must be dot-separated segments of a-z 0-9 _, at most %d characters", MaxNameLength)
	}
}

// CheckEnum checks that value is among valid, and otherwise lists them.
func (v *Validator) CheckEnum(path, value string, valid ...string) {
	if len(valid) == 0 {
		v.AddIssue(path, "invalid_enum_value", "Invalid enum value. None is defined here, received '%.100s'", value)
	} else if !slices.Contains(valid, value) {
		v.AddIssue(path, "invalid_enum_value", "Invalid enum value. Expected '%s', received '%.100s'",
			strings.Join(valid, "' | '"), value)
	}
}

// CheckRange checks that a number or a duration lies in a closed range.
func CheckRange[T ~int | ~int64 | ~float64](v *Validator, path string, value, low, high T) {
	formatBound := func(bound any) any {
		if number, ok := bound.(float64); ok {
			return strconv.FormatFloat(number, 'f', -1, 64) // avoids the form 1e+06
		}
		return bound
	}
	if value > high {
		v.AddIssue(path, "too_big", "Must be between %v and %v", formatBound(low), formatBound(high))
	} else if value < low {
		v.AddIssue(path, "too_small", "Must be between %v and %v", formatBound(low), formatBound(high))
	}
}

// AddError adds the issues of a nested validation. A nil error adds none.
func (v *Validator) AddError(err error) {
	if appErr, ok := errors.AsType[*apperror.Error](err); ok {
		v.issues = append(v.issues, appErr.Issues[:min(len(appErr.Issues), maxIssues-len(v.issues))]...)
	} else if err != nil {
		v.AddIssue("", "invalid", "%v", err)
	}
}
