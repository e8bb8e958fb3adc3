package panel

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"

	"github.com/recado-dev/recado/internal/apperror"
	"github.com/recado-dev/recado/internal/service"
	"github.com/recado-dev/recado/internal/service/history"
	"github.com/recado-dev/recado/internal/webhook"
)

func (rc *requestContext) getHistoryQuery() history.Query {
	return history.Query{PageQuery: rc.getPageQuery(), Status: rc.FormValue("status"), EventPattern: rc.FormValue("event")}
}

func (p *Panel) showOverview(rc *requestContext) error {
	data := struct {
		Periods  []chartPeriod
		Period   chartPeriod
		Activity *activity
		Attempts service.Page[*history.Attempt]
	}{Periods: chartPeriods, Period: defaultPeriod}
	if i := slices.IndexFunc(chartPeriods, func(p chartPeriod) bool { return p.Name == rc.FormValue("period") }); i >= 0 {
		data.Period = chartPeriods[i]
	}
	buckets, err := p.History.GetActivity(rc.ctx, rc.Caller, data.Period.window, rc.Endpoint.ID)
	if err != nil {
		return err
	}
	data.Activity = rc.Translator.buildActivity(buckets[rc.Endpoint.ID], data.Period.timeFormat)
	data.Attempts, err = p.History.ListAttempts(rc.ctx, rc.Caller, rc.Endpoint.ID, rc.getHistoryQuery())
	if err != nil {
		return err
	}
	return rc.renderPage("overview", data)
}

func (p *Panel) listDeliveries(rc *requestContext) error {
	deliveries, err := p.History.ListDeliveries(rc.ctx, rc.Caller, rc.Endpoint.ID, rc.getHistoryQuery())
	if err != nil {
		return err
	}
	return rc.renderPage("deliveries", deliveries)
}

func (p *Panel) listHeldKeys(rc *requestContext) error {
	keys, err := p.History.ListHeldKeys(rc.ctx, rc.Caller, rc.Endpoint.ID)
	if err != nil {
		return err
	}
	return rc.renderPage("held", keys)
}

// eventPage is the history of one event at one endpoint.
type eventPage struct {
	ID       string
	Outcome  string
	Delivery *history.Delivery // nil if the event has no delivery to this endpoint
	Attempts []*history.Attempt
	Selected *history.Attempt
}

func (p *Panel) showEvent(rc *requestContext) error {
	subscriptionID := rc.Endpoint.ID
	page := &eventPage{ID: cmp.Or(rc.request.PathValue("event"), rc.FormValue("id"))}
	explanation, err := p.History.ExplainEvent(rc.ctx, rc.Caller, subscriptionID, page.ID)
	if apperror.CodeOf(err) == apperror.CodeNotFound {
		rc.status = http.StatusNotFound
		page.Outcome = "unknown"
		return rc.renderPage("event", page)
	} else if err != nil {
		return err
	}
	page.Outcome = explanation.Outcome

	deliveries, err := p.History.ListDeliveries(rc.ctx, rc.Caller, subscriptionID, history.Query{EventID: page.ID})
	if err != nil {
		return err
	} else if len(deliveries.Items) > 0 {
		page.Delivery = deliveries.Items[0]
		page.Outcome = string(page.Delivery.Status) // the status may have changed since ExplainEvent
	}
	attempts, err := p.History.ListAttempts(rc.ctx, rc.Caller, subscriptionID, history.Query{EventID: page.ID})
	if err != nil {
		return err
	}
	page.Attempts = attempts.Items
	if len(page.Attempts) > 0 {
		page.Selected = page.Attempts[0]
	}
	if attemptID, err := strconv.ParseInt(rc.FormValue("attempt"), 10, 64); err == nil {
		page.Selected, err = p.History.GetAttempt(rc.ctx, rc.Caller, subscriptionID, attemptID)
		if err != nil {
			return err
		} else if requestedID, _ := webhook.ParseEventID(page.ID); page.Selected.EventID != requestedID {
			return apperror.NotFound("Attempt")
		}
	}
	return rc.renderPage("event", page)
}
