package panel

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/recado-dev/recado/internal/api/middleware"
	"github.com/recado-dev/recado/internal/apperror"
	"github.com/recado-dev/recado/internal/i18n"
	"github.com/recado-dev/recado/internal/service"
	"github.com/recado-dev/recado/internal/service/auth"
	"github.com/recado-dev/recado/internal/webhook"
)

const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; " +
	"connect-src 'self'; form-action 'self'; base-uri 'none'"

var errCrossOrigin = apperror.NewError(apperror.CodeForbidden, "The form was sent from another origin")

// requestContext holds the state of one request. It is also the templates' data, so they use its exported members.
type requestContext struct {
	panel   *Panel
	writer  http.ResponseWriter
	request *http.Request
	ctx     context.Context //nolint:containedctx // the request's context
	status  int

	Translator  *translator
	Caller      *auth.Caller   // set on customer pages
	Operator    *auth.Operator // set on operator pages
	UnreadCount int
	Endpoint    *endpoint // set on the pages of one endpoint
	FieldErrors map[string][]fieldError
	PageName    string
	Data        any // page-specific data
}

func (p *Panel) wrapHandler(handle handlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		rc := &requestContext{
			panel: p, writer: w, request: r, ctx: r.Context(), status: http.StatusOK,
			Translator: selectTranslator(r.Header.Get("Accept-Language")),
		}
		ancestors := "'none'"
		if len(p.FrameAncestors) > 0 && !rc.HasPathPrefix(operatorPath) {
			ancestors = strings.Join(p.FrameAncestors, " ")
		}
		w.Header().Set("Content-Security-Policy", contentSecurityPolicy+"; frame-ancestors "+ancestors)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "same-origin")
		w.Header().Set("Cache-Control", "no-store")
		if err := handle(rc); err != nil {
			rc.renderError(err)
		}
	}
}

// parseForm parses the query and the body. On a route that needs a session, call it only after authentication.
func (rc *requestContext) parseForm() error {
	if !webhook.IsStorableText(rc.request.URL.Path) {
		return apperror.NotFound("Page")
	}
	rc.request.Body = http.MaxBytesReader(rc.writer, rc.request.Body, webhook.MaxBodyBytes)
	err := rc.request.ParseForm()
	if _, isTooLarge := errors.AsType[*http.MaxBytesError](err); isTooLarge {
		return apperror.NewError(apperror.CodeTooLarge, "The form is too large")
	} else if err != nil {
		return apperror.InvalidField("", "invalid_string", "The form is malformed")
	}
	return nil
}

// FormValue returns a form field or a query parameter, with surrounding white space trimmed.
func (rc *requestContext) FormValue(name string) string {
	return strings.TrimSpace(rc.request.Form.Get(name))
}

// URLWithParam returns the current URL with one query parameter replaced, or removed if value is empty. It drops the
// previous cursor and flash message.
func (rc *requestContext) URLWithParam(name, value string) string {
	query := rc.request.URL.Query()
	query.Del("cursor")
	query.Del("done")
	query.Set(name, value)
	if value == "" {
		query.Del(name)
	}
	return strings.TrimSuffix(rc.request.URL.EscapedPath()+"?"+query.Encode(), "?")
}

// IsCurrentPath reports whether the request's path is path.
func (rc *requestContext) IsCurrentPath(path string) bool { return rc.request.URL.Path == path }

// HasPathPrefix reports whether the request's path is path or a subpath of it.
func (rc *requestContext) HasPathPrefix(path string) bool {
	return strings.HasPrefix(rc.request.URL.Path+"/", path+"/")
}

// HasScope reports whether the member has a scope.
func (rc *requestContext) HasScope(scope string) bool { return rc.Caller.Permissions.HasScope(scope) }

// CanWrite reports whether the member may modify endpoints.
func (rc *requestContext) CanWrite() bool { return rc.HasScope(webhook.ScopeWrite) }

// Brand returns the panel's branding.
func (rc *requestContext) Brand() Brand { return rc.panel.Brand }

// AssetURL returns the versioned URL of an asset.
func (rc *requestContext) AssetURL(name string) string { return rc.panel.assets.getURL(name) }

// FlashMessage returns the confirmation that the "done" query parameter names, or "" if there is none.
func (rc *requestContext) FlashMessage() string {
	if key := "flash." + rc.FormValue("done"); i18n.HasKey(key) {
		return rc.Translator.Sprintf(key)
	}
	return ""
}

func (rc *requestContext) getPageQuery() service.PageQuery {
	const pageSize = 25
	return service.PageQuery{Limit: pageSize, Cursor: rc.FormValue("cursor")}
}

// renderPage responds with the named page of templates/pages.
func (rc *requestContext) renderPage(page string, data any) error {
	return rc.renderTemplate(page, "layout", data)
}

func (rc *requestContext) renderTemplate(page, templateName string, data any) error {
	rc.PageName = page
	rc.Data = data
	var html bytes.Buffer // buffered, so that a template error can still produce an error page
	if err := rc.Translator.loadPages()[page].ExecuteTemplate(&html, templateName, rc); err != nil {
		return err
	}
	rc.writer.Header().Set("Content-Type", "text/html; charset=utf-8")
	rc.writer.WriteHeader(rc.status)
	_, _ = html.WriteTo(rc.writer) // it fails only if the client has disconnected
	return nil
}

// renderMessage responds with a page that shows only the named message.
func (rc *requestContext) renderMessage(name string) error {
	return rc.renderPage("message", struct{ Name, RequestID string }{name, rc.writer.Header().Get("X-Request-Id")})
}

func (rc *requestContext) redirect(path string) error {
	http.Redirect(rc.writer, rc.request, path, http.StatusSeeOther)
	return nil
}

// redirectWithFlash returns err if it is not nil. Otherwise it redirects to path, which shows flashKey's text.
func (rc *requestContext) redirectWithFlash(err error, path, flashKey string) error {
	if err != nil {
		return err
	}
	return rc.redirect(path + "?" + url.Values{"done": {strings.TrimPrefix(flashKey, "flash.")}}.Encode())
}

var messageNameByCode = map[apperror.Code]string{
	apperror.CodeValidation:   "invalid",
	apperror.CodeTooLarge:     "invalid",
	apperror.CodeUnauthorized: "expired",
	apperror.CodeForbidden:    "forbidden",
	apperror.CodeNotFound:     "not_found",
	apperror.CodeConflict:     "conflict",
	apperror.CodeRateLimited:  "busy",
	apperror.CodeUnavailable:  "busy",
}

func (rc *requestContext) renderError(err error) {
	apiErr, status := middleware.ReportError(rc.panel.Log, rc.writer, rc.request, err)
	name, isKnown := messageNameByCode[apiErr.Code]
	if errors.Is(err, errCrossOrigin) {
		name = "cross_origin"
	} else if !isKnown {
		name = "internal"
	}
	rc.status = status
	if err := rc.renderMessage(name); err != nil {
		rc.panel.Log.Error("failed to render the panel's error page", "error", err)
		http.Error(rc.writer, http.StatusText(status), status)
	}
}
