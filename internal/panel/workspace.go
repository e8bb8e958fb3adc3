package panel

import (
	"encoding/json"
	"strconv"

	"github.com/recado-dev/recado/internal/service"
	"github.com/recado-dev/recado/internal/webhook"
)

func (p *Panel) showCatalog(rc *requestContext) error {
	eventTypes, _, err := p.Catalog.ListForCaller(rc.ctx, rc.Caller)
	if err != nil {
		return err
	}
	return rc.renderPage("catalog", newEventPicker(eventTypes, nil).Groups)
}

func (p *Panel) listNotifications(rc *requestContext) error {
	page, err := p.History.ListNotifications(rc.ctx, rc.Caller, rc.getPageQuery())
	if err != nil {
		return err
	}
	return rc.renderPage("notifications", page)
}

func (p *Panel) markNotificationRead(rc *requestContext) error {
	id, _ := strconv.ParseInt(rc.request.PathValue("id"), 10, 64) // an invalid ID becomes 0: not found
	if _, err := p.History.MarkNotificationRead(rc.ctx, rc.Caller, id); err != nil {
		return err
	}
	return rc.redirect("/panel/notifications")
}

// auditRow is an audit entry with the details that the page displays.
type auditRow struct {
	*webhook.AuditEntry
	EndpointURL   string // empty if the endpoint was deleted or the member may not read it
	ParsedDetails struct {
		Origin   string   `json:"origin"`
		Fields   []string `json:"fields"`
		Queued   *int     `json:"queued"`
		EventID  string   `json:"event_id"`
		MemberID string   `json:"member_id"`
	}
}

func (p *Panel) listAuditEntries(rc *requestContext) error {
	page, err := p.History.ListAuditEntries(rc.ctx, rc.Caller, rc.getPageQuery())
	if err != nil {
		return err
	}
	urls := map[string]string{}
	if rc.HasScope(webhook.ScopeRead) {
		subs, err := p.Subscriptions.List(rc.ctx, rc.Caller)
		if err != nil {
			return err
		}
		for _, sub := range subs {
			urls[sub.ID] = sub.URL
		}
	}
	rows := make([]auditRow, len(page.Items))
	for i, entry := range page.Items {
		rows[i] = auditRow{AuditEntry: entry, EndpointURL: urls[entry.SubscriptionID]}
		if err := json.Unmarshal(entry.Details, &rows[i].ParsedDetails); err != nil {
			return err
		}
	}
	return rc.renderPage("audit", service.Page[auditRow]{Items: rows, NextCursor: page.NextCursor})
}
