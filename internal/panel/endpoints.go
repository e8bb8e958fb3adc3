package panel

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/recado-dev/recado/examples/receivers"
	"github.com/recado-dev/recado/internal/service"
	"github.com/recado-dev/recado/internal/service/history"
	"github.com/recado-dev/recado/internal/service/subscriptions"
	"github.com/recado-dev/recado/internal/webhook"
)

// endpoint is the view model of a subscription, which the panel calls an endpoint.
type endpoint struct{ *subscriptions.Details }

func (e *endpoint) Path() string { return endpointsPath + "/" + e.ID }

// URLParts splits the URL at the points where a line may wrap.
func (e *endpoint) URLParts() []string { return strings.SplitAfter(e.URL, "/") }

// BadgeName returns the state's CSS class, which is also the last segment of its translation key.
func (e *endpoint) BadgeName() string {
	switch state := e.State(); {
	case state != webhook.StateActive:
		return string(state)
	case e.LastAttemptAt().IsZero():
		return "new"
	default:
		return "healthy"
	}
}

func (e *endpoint) IsOwnerUnavailable() bool {
	return slices.Contains(e.OmissionReasons, string(webhook.OmitOwnerUnavailable))
}

func (p *Panel) withEndpoint(next handlerFunc) handlerFunc {
	return func(rc *requestContext) error {
		sub, err := p.Subscriptions.Get(rc.ctx, rc.Caller, rc.request.PathValue("id"))
		if err != nil {
			return err
		}
		rc.Endpoint = &endpoint{sub}
		return next(rc)
	}
}

// chartPeriod is a time range that can be selected for the charts.
type chartPeriod struct {
	Name       string
	timeFormat string // see chart.TimeFormat
	window     history.Window
}

var (
	defaultPeriod = chartPeriod{"day", "clock", history.Window{BucketSize: time.Hour, BucketCount: 24}}
	chartPeriods  = []chartPeriod{
		{"hour", "clock", history.Window{BucketSize: time.Minute, BucketCount: 60}},
		defaultPeriod,
		{"week", "date", history.Window{BucketSize: 4 * time.Hour, BucketCount: 42}},
	}
)

func (p *Panel) listEndpoints(rc *requestContext) error {
	type row struct {
		*endpoint
		Activity *activity
	}
	var page service.Page[row]
	subs, err := p.Subscriptions.List(rc.ctx, rc.Caller)
	if err != nil {
		return err
	}
	offset, _ := strconv.Atoi(rc.FormValue("cursor")) // an invalid cursor selects the first page
	offset = min(max(offset, 0), len(subs))
	subs = subs[offset:]
	if len(subs) > service.DefaultPageSize {
		subs = subs[:service.DefaultPageSize]
		page.NextCursor = strconv.Itoa(offset + service.DefaultPageSize)
	}
	ids := service.MapSlice(subs, func(sub *subscriptions.Details) string { return sub.ID })
	buckets, err := p.History.GetActivity(rc.ctx, rc.Caller, defaultPeriod.window, ids...)
	if err != nil {
		return err
	}
	for _, sub := range subs {
		activity := rc.Translator.buildActivity(buckets[sub.ID], defaultPeriod.timeFormat)
		page.Items = append(page.Items, row{&endpoint{sub}, activity})
	}
	return rc.renderPage("endpoints", page)
}

type codeSnippet struct{ Language, Code string }

// signingPage has a Secret only in the response to the form that generated or revealed it.
type signingPage struct {
	Secret    string
	CanReveal bool
	Headers   []string
	Snippets  []codeSnippet
}

func (p *Panel) showSigning(rc *requestContext) error { return p.renderSigningPage(rc, "") }

func (p *Panel) renderSigningPage(rc *requestContext, secret string) error {
	wireFormat, err := p.Subscriptions.Formats.Lookup(rc.Endpoint.Format)
	if err != nil {
		return err
	}
	return rc.renderPage("signing", signingPage{
		Secret: secret, CanReveal: p.Subscriptions.CanRevealSecrets, Headers: wireFormat.HeaderNames(),
		Snippets: []codeSnippet{{"Node.js", receivers.Node}, {"Python", receivers.Python}, {"Go", receivers.Go}},
	})
}
