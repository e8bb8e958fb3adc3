// Package panel serves the server-rendered web pages for customers and operators. It has no business rules: each
// handler calls a service with the permissions of the signed-in caller.
package panel

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/url"

	"github.com/recado-dev/recado/internal/apperror"
	"github.com/recado-dev/recado/internal/service/auth"
	"github.com/recado-dev/recado/internal/service/catalog"
	"github.com/recado-dev/recado/internal/service/history"
	"github.com/recado-dev/recado/internal/service/operator"
	"github.com/recado-dev/recado/internal/service/subscriptions"
	"github.com/recado-dev/recado/internal/service/workspaces"
	"github.com/recado-dev/recado/internal/telemetry"
	"github.com/recado-dev/recado/internal/webhook"
)

const (
	endpointsPath = "/panel/endpoints"
	operatorPath  = "/panel/operator"
	signInPath    = operatorPath + "/sign-in"
)

// Options holds a Panel's dependencies and settings.
type Options struct {
	Auth          *auth.Service
	Catalog       *catalog.Service
	Workspaces    *workspaces.Service
	Subscriptions *subscriptions.Service
	History       *history.Service
	Operator      *operator.Service
	Monitor       *telemetry.Monitor
	Log           *slog.Logger

	PublicURL      string
	Brand          Brand
	FrameAncestors []string // the origins that may embed the panel in a frame
}

// Panel serves /panel.
type Panel struct {
	Options
	assets           assetMap
	useSecureCookies bool // whether cookies have the Secure attribute
}

// New returns a Panel, or an error if options.PublicURL is malformed.
func New(options Options) (*Panel, error) {
	publicURL, err := url.Parse(options.PublicURL)
	if err != nil {
		return nil, err
	}
	useSecureCookies := publicURL.Scheme == "https" || len(options.FrameAncestors) > 0
	return &Panel{Options: options, assets: loadAssets(options.Brand), useSecureCookies: useSecureCookies}, nil
}

// handlerFunc writes a response, or returns an error to be rendered as an error page.
type handlerFunc func(*requestContext) error

func redirectTo(path string) handlerFunc {
	return func(rc *requestContext) error { return rc.redirect(path) }
}

// showStaticPage returns a handler for a page that has no data of its own.
func showStaticPage(name string) handlerFunc {
	return func(rc *requestContext) error { return rc.renderPage(name, nil) }
}

func (p *Panel) buildRoutes() map[string]handlerFunc {
	const endpointPath = endpointsPath + "/{id}"
	read := func(next handlerFunc) handlerFunc { return p.requireMember(webhook.ScopeRead, next) }
	write := func(next handlerFunc) handlerFunc { return p.requireMember(webhook.ScopeWrite, next) }
	readEndpoint := func(next handlerFunc) handlerFunc { return read(p.withEndpoint(next)) }
	writeEndpoint := func(next handlerFunc) handlerFunc { return write(p.withEndpoint(next)) }
	return map[string]handlerFunc{
		"/panel/":                    func(*requestContext) error { return apperror.NotFound("Page") },
		"GET /panel/{$}":             redirectTo(endpointsPath),
		"GET /panel/assets/{name}":   p.assets.serveAsset,
		"GET " + auth.PortalLinkPath: p.signInMember,
		"POST /panel/sign-out":       p.signOut("/panel/signed-out", memberCookie),
		"GET /panel/signed-out":      func(rc *requestContext) error { return rc.renderMessage("signed_out") },

		"GET " + endpointsPath:               read(p.listEndpoints),
		"GET " + endpointsPath + "/new":      write(p.showCreateForm),
		"POST " + endpointsPath + "/new":     write(p.createEndpoint),
		"POST " + endpointsPath + "/preview": write(p.previewEndpoint),

		"GET " + endpointPath:                       readEndpoint(p.showOverview),
		"GET " + endpointPath + "/events":           readEndpoint(p.listDeliveries),
		"GET " + endpointPath + "/events/{event}":   readEndpoint(p.showEvent),
		"GET " + endpointPath + "/lookup":           readEndpoint(p.showEvent),
		"GET " + endpointPath + "/held":             readEndpoint(p.listHeldKeys),
		"GET " + endpointPath + "/signing":          readEndpoint(p.showSigning),
		"GET " + endpointPath + "/settings":         readEndpoint(showStaticPage("settings")),
		"GET " + endpointPath + "/progress":         readEndpoint(p.showRecoveryProgress),
		"GET " + endpointPath + "/edit":             writeEndpoint(p.showEditForm),
		"POST " + endpointPath + "/edit":            writeEndpoint(p.updateEndpoint),
		"POST " + endpointPath + "/preview":         writeEndpoint(p.previewEndpoint),
		"GET " + endpointPath + "/resume":           writeEndpoint(p.showResumeForm),
		"POST " + endpointPath + "/resume":          writeEndpoint(p.resumeEndpoint),
		"GET " + endpointPath + "/recover":          writeEndpoint(p.showRecoveryForm),
		"POST " + endpointPath + "/recover":         writeEndpoint(p.recoverDeliveries),
		"POST " + endpointPath + "/recover/preview": writeEndpoint(p.previewRecovery),
		"GET " + endpointPath + "/delete":           writeEndpoint(showStaticPage("delete")),
		"POST " + endpointPath + "/delete":          writeEndpoint(p.deleteEndpoint),
		"POST " + endpointPath + "/test":            writeEndpoint(p.sendTestEvent),
		"POST " + endpointPath + "/resend":          writeEndpoint(p.redeliverAttempt),
		"POST " + endpointPath + "/enable":          writeEndpoint(p.setEnabled(true, "flash.enabled")),
		"POST " + endpointPath + "/disable":         writeEndpoint(p.setEnabled(false, "flash.disabled")),
		"POST " + endpointPath + "/claim":           writeEndpoint(p.claimEndpoint),
		"POST " + endpointPath + "/rotate":          writeEndpoint(p.rotateSecret),
		"POST " + endpointPath + "/end-rotation":    writeEndpoint(p.endRotation),
		"POST " + endpointPath + "/reveal":          writeEndpoint(p.revealSecret),

		"GET /panel/catalog":                  read(p.showCatalog),
		"GET /panel/notifications":            read(p.listNotifications),
		"POST /panel/notifications/{id}/read": read(p.markNotificationRead),
		"GET /panel/audit":                    p.requireMember(webhook.ScopeAuditRead, p.listAuditEntries),

		"GET " + signInPath:                              showStaticPage("sign-in"),
		"POST " + signInPath:                             p.signInOperator,
		"POST " + operatorPath + "/sign-out":             p.signOut(signInPath, operatorCookie, memberCookie),
		"GET " + operatorPath:                            p.requireOperator(p.showStatus),
		"GET " + operatorPath + "/{$}":                   redirectTo(operatorPath),
		"GET " + operatorPath + "/outbox":                p.requireOperator(p.listOutboxes),
		"POST " + operatorPath + "/outbox/retry":         p.requireOperator(p.retryOutboxRow),
		"GET " + operatorPath + "/workspaces":            p.requireOperator(p.listWorkspaces),
		"GET " + operatorPath + "/workspaces/{ws}":       p.requireOperator(p.showWorkspace),
		"POST " + operatorPath + "/workspaces/{ws}/open": p.requireOperator(p.impersonateMember),
	}
}

// Mount adds the panel's routes to mux.
func (p *Panel) Mount(mux *http.ServeMux) error {
	protection := http.NewCrossOriginProtection()
	protection.SetDenyHandler(p.wrapHandler(func(*requestContext) error { return errCrossOrigin }))
	// For older browsers, Origin is compared with the Host header, which a proxy may have rewritten.
	if err := protection.AddTrustedOrigin(p.PublicURL); err != nil {
		return fmt.Errorf("--public-url: %w", err)
	}
	for pattern, handle := range p.buildRoutes() {
		mux.Handle(pattern, protection.Handler(p.wrapHandler(handle)))
	}
	return nil
}
