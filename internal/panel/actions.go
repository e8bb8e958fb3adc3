package panel

import (
	"strconv"
	"time"

	"github.com/recado-dev/recado/internal/apperror"
	"github.com/recado-dev/recado/internal/service/subscriptions"
	"github.com/recado-dev/recado/internal/timefmt"
)

func (p *Panel) sendTestEvent(rc *requestContext) error {
	id, err := p.Subscriptions.SendTestEvent(rc.ctx, rc.Caller, rc.Endpoint.ID)
	return rc.redirectWithFlash(err, rc.Endpoint.Path()+"/events/"+id.String(), "flash.tested")
}

func (p *Panel) redeliverAttempt(rc *requestContext) error {
	attemptID, _ := strconv.ParseInt(rc.FormValue("attempt"), 10, 64) // an invalid ID becomes 0: not found
	event, err := p.Subscriptions.RedeliverAttempt(rc.ctx, rc.Caller, rc.Endpoint.ID, attemptID)
	if err != nil {
		return err
	}
	return rc.redirectWithFlash(nil, rc.Endpoint.Path()+"/events/"+event.ID.String(), "flash.resent")
}

func (p *Panel) setEnabled(enabled bool, flashKey string) handlerFunc {
	return func(rc *requestContext) error {
		_, err := p.Subscriptions.Update(rc.ctx, rc.Caller, rc.Endpoint.ID, subscriptions.Patch{Enabled: &enabled})
		return rc.redirectWithFlash(err, rc.Endpoint.Path(), flashKey)
	}
}

func (p *Panel) claimEndpoint(rc *requestContext) error {
	_, err := p.Subscriptions.Claim(rc.ctx, rc.Caller, rc.Endpoint.ID)
	return rc.redirectWithFlash(err, rc.Endpoint.Path()+"/settings", "flash.claimed")
}

func (p *Panel) deleteEndpoint(rc *requestContext) error {
	return rc.redirectWithFlash(p.Subscriptions.Delete(rc.ctx, rc.Caller, rc.Endpoint.ID), endpointsPath, "flash.deleted")
}

func (p *Panel) rotateSecret(rc *requestContext) error {
	var overlap timefmt.Duration
	if err := overlap.UnmarshalText([]byte(rc.FormValue("overlap"))); err != nil {
		return apperror.InvalidField("overlap", "invalid_string", "%v", err)
	}
	sub, err := p.Subscriptions.RotateSecret(rc.ctx, rc.Caller, rc.Endpoint.ID, (*time.Duration)(&overlap))
	if err != nil {
		return err
	}
	rc.Endpoint = &endpoint{sub}
	return p.renderSigningPage(rc, sub.Secret)
}

func (p *Panel) endRotation(rc *requestContext) error {
	_, err := p.Subscriptions.EndRotation(rc.ctx, rc.Caller, rc.Endpoint.ID)
	return rc.redirectWithFlash(err, rc.Endpoint.Path()+"/signing", "flash.rotation_ended")
}

func (p *Panel) revealSecret(rc *requestContext) error {
	secret, err := p.Subscriptions.RevealSecret(rc.ctx, rc.Caller, rc.Endpoint.ID)
	if err != nil {
		return err
	}
	return p.renderSigningPage(rc, secret)
}
