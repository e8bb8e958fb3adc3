package panel

import (
	"strconv"
	"time"

	"github.com/recado-dev/recado/internal/apperror"
	"github.com/recado-dev/recado/internal/service"
	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/telemetry"
	"github.com/recado-dev/recado/internal/webhook"
)

type statusPage struct {
	*telemetry.Snapshot
	LatestSample           telemetry.Sample
	AcceptedChart          *chart // nil until there is a sample
	AttemptsChart          *chart // nil until there is a sample
	UnhealthySubscriptions []*store.UnhealthySubscription
}

func (statusPage) MaxBacklog() int { return telemetry.MaxBacklog }

func (p *Panel) showStatus(rc *requestContext) error {
	snapshot, err := p.Monitor.GetSnapshot(rc.ctx)
	if err != nil {
		return err
	}
	page := statusPage{Snapshot: &snapshot}
	page.UnhealthySubscriptions, err = p.Operator.ListUnhealthySubscriptions(rc.ctx)
	if err != nil {
		return err
	}
	if samples := snapshot.RecentSamples; len(samples) > 0 {
		page.LatestSample = samples[len(samples)-1]
		page.AcceptedChart, page.AttemptsChart = rc.Translator.buildThroughputCharts(samples)
	}
	return rc.renderPage("status", page)
}

func (t *translator) buildThroughputCharts(samples []telemetry.Sample) (accepted, attempts *chart) {
	var eventPoints, attemptPoints []chartPoint
	// A node that has just started has fewer than MaxSamples.
	for missingCount := telemetry.MaxSamples - len(samples); missingCount > 0; missingCount-- {
		gap := chartPoint{Time: samples[0].At.Add(-time.Duration(missingCount) * telemetry.SampleInterval), IsGap: true}
		eventPoints = append(eventPoints, gap)
		attemptPoints = append(attemptPoints, gap)
	}
	for _, s := range samples {
		eventPoints = append(eventPoints, chartPoint{
			Time: s.At, Value: s.AcceptedRate, Tooltip: t.formatWithUnit(s.AcceptedRate, "/s"),
		})
		attemptPoints = append(attemptPoints, chartPoint{
			Time: s.At, Value: s.AttemptRate - s.FailureRate, FailedValue: s.FailureRate,
			Tooltip: t.formatWithUnit(s.AttemptRate, "/s"),
		})
	}
	return t.newCountChart("operator.accepted", "seconds", eventPoints),
		t.newCountChart("operator.attempts", "seconds", attemptPoints)
}

func (p *Panel) listOutboxes(rc *requestContext) error {
	return rc.renderPage("outbox", p.Operator.ListOutboxes(rc.ctx))
}

func (p *Panel) retryOutboxRow(rc *requestContext) error {
	rowID, err := strconv.ParseInt(rc.FormValue("row"), 10, 64)
	if err != nil {
		return apperror.NotFound("Outbox row")
	}
	err = p.Operator.RetryOutboxRow(rc.ctx, rc.FormValue("outbox"), rowID)
	return rc.redirectWithFlash(err, operatorPath+"/outbox", "flash.retried")
}

func (p *Panel) listWorkspaces(rc *requestContext) (err error) {
	var page service.Page[*webhook.Workspace]
	if text := rc.FormValue("q"); text != "" {
		page, err = p.Workspaces.Search(rc.ctx, text)
	} else {
		page, err = p.Workspaces.List(rc.ctx, rc.getPageQuery())
	}
	if err != nil {
		return err
	}
	return rc.renderPage("workspaces", page)
}

func (p *Panel) showWorkspace(rc *requestContext) error {
	workspace, err := p.Workspaces.Get(rc.ctx, rc.request.PathValue("ws"))
	if err != nil {
		return err
	}
	members, err := p.Workspaces.ListMembers(rc.ctx, workspace.ID, rc.getPageQuery())
	if err != nil {
		return err
	}
	return rc.renderPage("workspace", struct {
		*webhook.Workspace
		Members service.Page[*webhook.Member]
	}{workspace, members})
}

func (p *Panel) impersonateMember(rc *requestContext) error {
	if !webhook.IsStorableText(rc.FormValue("member")) {
		return apperror.NotFound("Member")
	}
	token, err := p.Auth.ImpersonateMember(rc.ctx, rc.Operator, rc.request.PathValue("ws"), rc.FormValue("member"))
	if err != nil {
		return err
	}
	rc.setCookie(memberCookie, token)
	return rc.redirect(endpointsPath)
}
