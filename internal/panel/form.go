package panel

import (
	"maps"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/recado-dev/recado/internal/apperror"
	"github.com/recado-dev/recado/internal/service/subscriptions"
	"github.com/recado-dev/recado/internal/webhook"
	"github.com/recado-dev/recado/internal/webhook/format"
)

// endpointForm holds the raw field values, so that the form can be rendered unchanged after a validation error.
type endpointForm struct {
	URL            string
	Description    string
	Events         []string
	IncludeData    bool
	Ordered        bool
	Format         string
	Policy         string
	Filter         string
	Headers        string
	Secret         string
	RateLimit      string
	MaxConcurrency string
}

func newEndpointForm(e *endpoint) endpointForm {
	form := endpointForm{
		URL: e.URL, Description: e.Description, Events: e.EventPatterns, IncludeData: e.IncludeData, Ordered: e.Ordered,
		Format: string(e.Format), Policy: e.Policy, Filter: e.Filter,
	}
	for _, name := range slices.Sorted(maps.Keys(e.Credentials.Headers)) {
		form.Headers += name + ": " + webhook.Mask + "\n"
	}
	if e.Limits.Rate != 0 {
		form.RateLimit = strconv.FormatFloat(e.Limits.Rate, 'f', -1, 64)
	}
	if e.Limits.Concurrency != webhook.DefaultConcurrency {
		form.MaxConcurrency = strconv.Itoa(e.Limits.Concurrency)
	}
	return form
}

func (rc *requestContext) parseEndpointForm() endpointForm {
	prefixes := strings.Fields(strings.ReplaceAll(rc.FormValue("more_events"), ",", " "))
	var stored endpointForm
	if rc.Endpoint != nil {
		stored = newEndpointForm(rc.Endpoint)
	}
	return endpointForm{
		URL:            rc.FormValue("url"),
		Description:    normalizeTextArea(rc.FormValue("description"), stored.Description),
		Events:         slices.Concat(rc.request.Form["events"], prefixes),
		IncludeData:    rc.FormValue("include_data") != "",
		Ordered:        rc.FormValue("ordered") != "",
		Format:         rc.FormValue("format"),
		Policy:         rc.FormValue("policy"),
		Filter:         normalizeTextArea(rc.FormValue("filter"), stored.Filter),
		Headers:        rc.FormValue("headers"),
		Secret:         rc.FormValue("secret"),
		RateLimit:      rc.FormValue("rate_limit"),
		MaxConcurrency: rc.FormValue("max_concurrency"),
	}
}

// normalizeTextArea converts the browser's line endings to LF. If the text is otherwise unchanged it returns stored,
// because a changed filter would transfer ownership.
func normalizeTextArea(submitted, stored string) string {
	newlineReplacer := strings.NewReplacer("\r\n", "\n", "\r", "\n")
	submitted = newlineReplacer.Replace(submitted)
	if submitted == strings.TrimSpace(newlineReplacer.Replace(stored)) {
		return stored
	}
	return submitted
}

// toPatch rejects only the values that it cannot convert. The service validates the rest.
func (f endpointForm) toPatch() (subscriptions.Patch, error) {
	var validator webhook.Validator
	patch := subscriptions.Patch{
		URL: &f.URL, Events: &f.Events, Description: &f.Description, IncludeData: &f.IncludeData, Ordered: &f.Ordered,
		Filter: &f.Filter, Headers: new(parseHeaders(&validator, f.Headers)),
		Format: (*webhook.FormatName)(nilIfEmpty(f.Format)), Policy: nilIfEmpty(f.Policy), Secret: nilIfEmpty(f.Secret),
	}
	patch.RateLimit.Present = true
	patch.MaxConcurrency.Present = true
	if f.RateLimit != "" {
		rate, err := strconv.ParseFloat(f.RateLimit, 64)
		patch.RateLimit.Value = &rate
		if err != nil || math.IsNaN(rate) { // NaN would pass every range check
			validator.AddIssue("rate_limit", "invalid_type", "Expected a number")
		}
	}
	if f.MaxConcurrency != "" {
		limit, err := strconv.Atoi(f.MaxConcurrency)
		patch.MaxConcurrency.Value = &limit
		if err != nil {
			validator.AddIssue("max_concurrency", "invalid_type", "Expected an integer")
		}
	}
	return patch, validator.Err()
}

func nilIfEmpty(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

// parseHeaders parses one "Name: value" header per line.
func parseHeaders(validator *webhook.Validator, text string) map[string]string {
	headers := map[string]string{}
	for line := range strings.Lines(text) {
		name, value, hasColon := strings.Cut(line, ":")
		name = strings.TrimSpace(name)
		switch _, isDuplicate := headers[name]; {
		case name == "" && !hasColon:
		case !hasColon:
			validator.AddIssue("headers", "invalid_header", "Expected Name: value")
		case isDuplicate:
			validator.AddIssue("headers."+name, "repeated_header", "Given twice")
		default:
			headers[name] = strings.TrimSpace(value)
		}
	}
	return headers
}

type formPage struct {
	endpointForm
	Picker   eventPicker
	Policies []*webhook.Policy
	Formats  []*format.Format
	Preview  subscriptions.Preview
}

// HasAdvancedValues reports whether any field of the collapsed "Advanced" section has a non-default value.
func (p formPage) HasAdvancedValues() bool {
	return p.Filter+p.Headers+p.Secret+p.RateLimit+p.MaxConcurrency != "" || p.Ordered ||
		len(p.Picker.UnlistedPatterns) > 0 ||
		p.Format != string(subscriptions.DefaultPreset.Format) || p.Policy != subscriptions.DefaultPreset.Policy
}

// SumRetryDelays returns the total duration of a policy's retry schedule.
func (formPage) SumRetryDelays(policy *webhook.Policy) (total time.Duration) {
	for _, delay := range policy.Delays {
		total += delay
	}
	return total
}

func (p *Panel) renderEndpointForm(rc *requestContext, templateName string, form endpointForm) error {
	eventTypes, policies, err := p.Catalog.ListForCaller(rc.ctx, rc.Caller)
	if err != nil {
		return err
	}
	patch, _ := form.toPatch() // a preview uses whichever fields could be parsed
	preview, err := p.Subscriptions.PreviewPatch(rc.ctx, rc.Caller, rc.request.PathValue("id"), patch)
	if err != nil {
		return err
	}
	return rc.renderTemplate("form", templateName, formPage{
		form, newEventPicker(eventTypes, form.Events), policies, p.Subscriptions.Formats.Formats, preview,
	})
}

func (p *Panel) showCreateForm(rc *requestContext) error {
	return p.renderEndpointForm(rc, "layout", endpointForm{
		Format: string(subscriptions.DefaultPreset.Format),
		Policy: subscriptions.DefaultPreset.Policy,
		Events: rc.request.Form["events"],
	})
}

func (p *Panel) showEditForm(rc *requestContext) error {
	return p.renderEndpointForm(rc, "layout", newEndpointForm(rc.Endpoint))
}

func (p *Panel) previewEndpoint(rc *requestContext) error {
	return p.renderEndpointForm(rc, "preview", rc.parseEndpointForm())
}

func (p *Panel) createEndpoint(rc *requestContext) error {
	// Signing in from another tab replaces the session, and this form must not be applied to the new session's workspace.
	if rc.FormValue("workspace") != rc.Caller.Workspace.ID {
		rc.status = http.StatusConflict
		return rc.renderMessage("other_workspace")
	}
	form := rc.parseEndpointForm()
	patch, err := form.toPatch()
	var sub *subscriptions.Details
	if err == nil {
		sub, err = p.Subscriptions.Create(rc.ctx, rc.Caller, subscriptions.DefaultPreset, patch)
	}
	if err == nil {
		rc.Endpoint = &endpoint{sub}
		return p.renderSigningPage(rc, sub.Secret)
	} else if apperror.CodeOf(err) == apperror.CodeConflict {
		rc.setFieldError(http.StatusConflict, "", rc.Translator.Sprintf("form.limit", rc.Caller.Workspace.MaxSubscriptions))
	} else if err := rc.attachFieldErrors(err); err != nil {
		return err
	}
	return p.renderEndpointForm(rc, "layout", form)
}

func (p *Panel) updateEndpoint(rc *requestContext) error {
	form := rc.parseEndpointForm()
	patch, err := form.toPatch()
	if err == nil {
		_, err = p.Subscriptions.Update(rc.ctx, rc.Caller, rc.Endpoint.ID, patch)
	}
	if err == nil {
		return rc.redirectWithFlash(nil, rc.Endpoint.Path()+"/settings", "flash.saved")
	} else if err := rc.attachFieldErrors(err); err != nil {
		return err
	}
	return p.renderEndpointForm(rc, "layout", form)
}
