package panel

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/recado-dev/recado/internal/apperror"
	"github.com/recado-dev/recado/internal/service/auth"
	"github.com/recado-dev/recado/internal/webhook"
)

const (
	linkCookie     = "recado_link"
	memberCookie   = "recado_member"
	operatorCookie = "recado_operator"
)

func (p *Panel) getCookieName(name string) string {
	if p.useSecureCookies {
		return "__Host-" + name // a sibling domain cannot set a cookie with this prefix
	}
	return name
}

func (rc *requestContext) getCookie(name string) string {
	cookie, err := rc.request.Cookie(rc.panel.getCookieName(name))
	if err != nil {
		return ""
	}
	return cookie.Value
}

// setCookie stores token in a session cookie, or deletes the cookie if token is empty.
func (rc *requestContext) setCookie(name, token string) {
	cookie := &http.Cookie{ //nolint:gosec // Secure is set if the public URL allows it
		Name: rc.panel.getCookieName(name), Value: token, Path: "/", HttpOnly: true,
		Secure: rc.panel.useSecureCookies, SameSite: http.SameSiteLaxMode,
	}
	if len(rc.panel.FrameAncestors) > 0 && name != operatorCookie {
		// In a cross-site frame, browsers store only partitioned cookies.
		cookie.SameSite = http.SameSiteNoneMode
		cookie.Partitioned = true
	}
	if token == "" {
		cookie.MaxAge = -1
	}
	http.SetCookie(rc.writer, cookie)
}

// signInMember redeems a portal link in two requests: the first moves the token to a cookie, and the second redeems
// that cookie. A client without cookies, such as a link preview, therefore neither gets a page nor consumes the link.
func (p *Panel) signInMember(rc *requestContext) error {
	if rc.request.Method == http.MethodHead || strings.Contains(rc.request.Header.Get("Sec-Purpose"), "prefetch") {
		// A browser discards a failed prefetch, and repeats the request when the user follows the link.
		rc.writer.WriteHeader(http.StatusForbidden)
		return nil
	}
	if token := strings.TrimSpace(rc.request.URL.Query().Get("token")); token != "" {
		rc.setCookie(linkCookie, url.QueryEscape(token))
		return rc.redirect(auth.PortalLinkPath)
	}
	link := rc.getCookie(linkCookie)
	if link == "" {
		rc.status = http.StatusUnauthorized
		return rc.renderMessage("cookies")
	}
	token, err := p.Auth.RedeemPortalLink(rc.ctx, link)
	if err != nil {
		return err
	}
	rc.setCookie(linkCookie, "")
	rc.setCookie(memberCookie, token)
	return rc.redirect(endpointsPath)
}

func (p *Panel) requireMember(scope string, next handlerFunc) handlerFunc {
	return func(rc *requestContext) (err error) {
		rc.Caller, err = p.Auth.AuthenticateMemberSession(rc.ctx, rc.getCookie(memberCookie))
		if err != nil {
			return err
		}
		if locale := rc.Caller.Locale(); locale != "" && rc.Caller.Actor.Kind != webhook.KindOperator {
			rc.Translator = selectTranslator(locale)
		}
		if err := rc.Caller.RequireScope(scope); err != nil {
			return err
		}
		if err := rc.parseForm(); err != nil {
			return err
		}
		defer p.Auth.Release(rc.Caller)
		if err := p.Auth.Admit(rc.ctx, rc.Caller); err != nil {
			return err
		}
		if rc.HasScope(webhook.ScopeRead) {
			rc.UnreadCount, err = p.History.CountUnreadNotifications(rc.ctx, rc.Caller)
			if err != nil {
				return err
			}
		}
		return next(rc)
	}
}

func (p *Panel) requireOperator(next handlerFunc) handlerFunc {
	return func(rc *requestContext) (err error) {
		rc.Operator, err = p.Auth.AuthenticateOperatorSession(rc.ctx, rc.getCookie(operatorCookie))
		if apperror.CodeOf(err) == apperror.CodeUnauthorized {
			return rc.redirect(signInPath)
		} else if err != nil {
			return err
		}
		if err := rc.parseForm(); err != nil {
			return err
		}
		return next(rc)
	}
}

func (p *Panel) signInOperator(rc *requestContext) error {
	if err := rc.parseForm(); err != nil {
		return err
	}
	token, err := p.Auth.SignInOperator(rc.ctx, strings.TrimSpace(rc.request.PostForm.Get("key")))
	if code := apperror.CodeOf(err); code == apperror.CodeUnauthorized || code == apperror.CodeForbidden {
		rc.setFieldError(http.StatusUnauthorized, "key", rc.Translator.Sprintf("operator.invalid_key"))
		return rc.renderPage("sign-in", nil)
	} else if err != nil {
		return err
	}
	rc.setCookie(operatorCookie, token)
	return rc.redirect(operatorPath)
}

func (p *Panel) signOut(redirectPath string, cookies ...string) handlerFunc {
	return func(rc *requestContext) error {
		for _, name := range cookies {
			if token := rc.getCookie(name); token != "" {
				if err := p.Auth.SignOut(rc.ctx, token); err != nil {
					return err
				}
				rc.setCookie(name, "")
			}
		}
		return rc.redirect(redirectPath)
	}
}
