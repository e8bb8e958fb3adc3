package panel

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/recado-dev/recado/internal/apperror"
	"github.com/recado-dev/recado/internal/service"
	"github.com/recado-dev/recado/internal/service/subscriptions"
	"github.com/recado-dev/recado/internal/timefmt"
	"github.com/recado-dev/recado/internal/webhook"
)

// localTimeLayout is the value format of a datetime-local input.
const localTimeLayout = "2006-01-02T15:04"

func (p *Panel) showResumeForm(rc *requestContext) error {
	if !rc.Endpoint.IsPaused() {
		return rc.redirect(rc.Endpoint.Path())
	}
	recovery, err := p.Subscriptions.PlanResumeRecovery(rc.ctx, rc.Caller, rc.Endpoint.ID)
	if err != nil {
		return err
	}
	return rc.renderPage("resume", recovery.Count)
}

func (p *Panel) resumeEndpoint(rc *requestContext) error {
	_, recovery, err := p.Subscriptions.Resume(rc.ctx, rc.Caller, rc.Endpoint.ID, rc.FormValue("send_missed") != "")
	if err != nil || recovery == nil {
		return rc.redirectWithFlash(err, rc.Endpoint.Path(), "flash.resumed")
	}
	return rc.redirectToProgress(recovery)
}

func (rc *requestContext) redirectToProgress(recovery *subscriptions.Recovery) error {
	query := url.Values{"total": {strconv.Itoa(recovery.Count)}}
	for name, bound := range map[string]time.Time{"since": recovery.Since, "until": recovery.Until} {
		if !bound.IsZero() {
			query.Set(name, timefmt.FormatTime(bound))
		}
	}
	return rc.redirect(rc.Endpoint.Path() + "/progress?" + query.Encode())
}

func (p *Panel) showRecoveryProgress(rc *requestContext) error {
	// A missing or malformed bound leaves that end of the range open.
	since, _ := time.Parse(time.RFC3339, rc.FormValue("since"))
	until, _ := time.Parse(time.RFC3339, rc.FormValue("until"))
	total, _ := strconv.Atoi(rc.FormValue("total"))
	remainingCount, err := p.Subscriptions.CountRecoveryRemaining(rc.ctx, rc.Caller, rc.Endpoint.ID, since, until)
	if err != nil {
		return err
	}
	total = max(total, remainingCount)
	return rc.renderPage("progress", struct {
		TotalCount      int
		CompletedCount  int
		RemainingCount  int
		IsIndeterminate bool // remainingCount is capped, so the total is unknown
	}{total, total - remainingCount, remainingCount, remainingCount >= webhook.MaxResultCount})
}

// recoveryForm holds the selected statuses and the number of matching deliveries.
type recoveryForm struct {
	Statuses []webhook.Status
	Count    int
}

func (f recoveryForm) HasStatus(status string) bool {
	return slices.Contains(f.Statuses, webhook.Status(status))
}

// parseRecoveryQuery reads the recovery form. Without "since", the range starts at the oldest retained event.
func (rc *requestContext) parseRecoveryQuery() (subscriptions.RecoveryQuery, error) {
	var validator webhook.Validator
	parseTime := func(field string, subMinutePart time.Duration) *time.Time {
		if rc.FormValue(field) == "" {
			return nil
		}
		// panel.js adds the browser's UTC offset at that time. Without it, the time is in UTC.
		offsetMinutes, _ := strconv.ParseInt(rc.FormValue(field+"_offset"), 10, 16)
		parsed, err := time.ParseInLocation(localTimeLayout, rc.FormValue(field), time.FixedZone("", int(offsetMinutes)*60))
		if err != nil {
			validator.AddIssue(field, "invalid_string", "Expected a date and a time")
		}
		return new(parsed.Add(subMinutePart))
	}
	query := subscriptions.RecoveryQuery{
		Since:    cmp.Or(parseTime("since", 0), new(time.Unix(0, 0))),
		Until:    parseTime("until", time.Minute-time.Millisecond),
		Statuses: subscriptions.UndeliveredStatuses,
	}
	if rc.FormValue("chosen") != "" {
		toStatus := func(value string) webhook.Status { return webhook.Status(value) }
		query.Statuses = service.MapSlice(rc.request.Form["statuses"], toStatus)
	}
	return query, validator.Err()
}

func (p *Panel) showRecoveryForm(rc *requestContext) error { return p.renderRecoveryForm(rc, "layout") }

func (p *Panel) previewRecovery(rc *requestContext) error { return p.renderRecoveryForm(rc, "preview") }

func (p *Panel) renderRecoveryForm(rc *requestContext, templateName string) error {
	query, err := rc.parseRecoveryQuery()
	form := recoveryForm{Statuses: query.Statuses}
	var recovery *subscriptions.Recovery
	if err == nil {
		recovery, err = p.Subscriptions.PlanRecovery(rc.ctx, rc.Caller, rc.Endpoint.ID, query)
	}
	if err == nil {
		form.Count = recovery.Count
	}
	if err := rc.attachFieldErrors(err); err != nil {
		return err
	}
	return rc.renderTemplate("recover", templateName, form)
}

func (p *Panel) recoverDeliveries(rc *requestContext) error {
	query, err := rc.parseRecoveryQuery()
	var recovery *subscriptions.Recovery
	if err == nil {
		recovery, err = p.Subscriptions.Recover(rc.ctx, rc.Caller, rc.Endpoint.ID, query)
	}
	if err == nil {
		return rc.redirectToProgress(recovery)
	}
	if apperror.CodeOf(err) == apperror.CodeValidation {
		return p.showRecoveryForm(rc)
	}
	return err
}
