package panel

import (
	"errors"
	"fmt"
	"strings"

	"github.com/recado-dev/recado/internal/api/middleware"
	"github.com/recado-dev/recado/internal/apperror"
	"github.com/recado-dev/recado/internal/i18n"
)

// fieldError is a field's validation error. Message is translated; Detail, such as a header name or a parser's error,
// is not.
type fieldError struct{ Message, Detail string }

// attachFieldErrors stores err's validation issues for the page that is rendered next, and returns nil. An error
// without issues is returned unchanged.
func (rc *requestContext) attachFieldErrors(err error) error {
	apiErr, isAPIError := errors.AsType[*apperror.Error](err)
	if !isAPIError || len(apiErr.Issues) == 0 {
		return err
	}
	_, rc.status = middleware.ReportError(rc.panel.Log, rc.writer, rc.request, err)
	rc.FieldErrors = map[string][]fieldError{}
	for _, issue := range apiErr.Issues {
		field, subfield, _ := strings.Cut(issue.Path, ".")
		rc.FieldErrors[field] = append(rc.FieldErrors[field], rc.Translator.translateIssue(field, subfield, issue))
	}
	return nil
}

// setFieldError sets the response status and one error. An empty field means the whole form.
func (rc *requestContext) setFieldError(status int, field, message string) {
	rc.status = status
	rc.FieldErrors = map[string][]fieldError{field: {{Message: message}}}
}

func (t *translator) translateIssue(field, subfield string, issue apperror.Issue) fieldError {
	if issue.Code == "invalid_filter" {
		text := t.Sprintf("form.filter_position", issue.Params["line"], issue.Params["column"])
		return fieldError{Message: text, Detail: fmt.Sprint(issue.Params["cause"])}
	}
	fieldErr := fieldError{Message: t.Sprintf("form.invalid"), Detail: issue.Message}
	for _, key := range []string{"issue." + field, "issue." + field + "." + issue.Code} {
		if i18n.HasKey(key) {
			fieldErr = fieldError{Message: t.Sprintf(key)}
		}
	}
	if field == "headers" {
		fieldErr.Detail = subfield
	}
	return fieldErr
}
