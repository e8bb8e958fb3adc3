package server

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"regexp"
	"strings"

	"github.com/recado-dev/recado/internal/panel"
	"github.com/recado-dev/recado/internal/service/operator"
)

// PanelSettings is the flags for the panel's appearance and framing.
type PanelSettings struct {
	BrandLogo     string      `placeholder:"FILE" help:"An SVG, PNG, JPEG or WebP image for the panel, shown beside the brand's name."`
	BrandColor    panel.Color `default:"#4f46e5" help:"The color of the panel's buttons and links, in hex."`
	FrameAncestor []string    `placeholder:"ORIGIN" help:"Origins that may show the customers' panel in a frame, such as https://app.example.com or https://*.example.com."`
}

// originPattern matches the origins that a Content-Security-Policy accepts.
var originPattern = regexp.MustCompile(`^https?://(\*\.)?[a-z0-9-]+(\.[a-z0-9-]+)*(:[0-9]{1,5})?$`)

func (s *Settings) parseFrameAncestors() (origins []string, err error) {
	for _, text := range s.FrameAncestor {
		origin := strings.ToLower(strings.TrimRight(strings.TrimSpace(text), "/"))
		if !originPattern.MatchString(origin) {
			return nil, fmt.Errorf(
				"--frame-ancestor must be an origin with no path, such as https://app.example.com, not %q", text)
		}
		origins = append(origins, origin)
	}
	if len(origins) > 0 && !supportsSecureCookies(s.PublicURL) {
		return nil, errors.New(
			"--frame-ancestor needs an https --public-url, since browsers keep a frame's cookies only over https")
	}
	return origins, nil
}

func supportsSecureCookies(publicURL string) bool {
	public, err := url.Parse(publicURL)
	return err == nil &&
		(public.Scheme == "https" || public.Hostname() == "localhost" || net.ParseIP(public.Hostname()).IsLoopback())
}

func (s *Settings) loadPanelBrand() (panel.Brand, error) {
	brand := panel.Brand{Name: s.Brand, Color: s.BrandColor}
	if s.BrandLogo == "" {
		return brand, nil
	}
	content, err := os.ReadFile(s.BrandLogo)
	if err == nil {
		brand.Logo, err = panel.NewLogo(content)
	}
	if err != nil {
		return brand, fmt.Errorf("--brand-logo: %w", err)
	}
	return brand, nil
}

func (s *Server) wirePanel(context.Context) (err error) {
	options := panel.Options{
		Auth: s.auth, Catalog: s.catalog, Workspaces: s.workspaces, Subscriptions: s.subscriptions, History: s.history,
		Operator: &operator.Service{Dependencies: s.catalog.Dependencies, Relays: s.relays},
		Monitor:  s.monitoring.monitor, Log: s.env.Log, PublicURL: s.settings.PublicURL,
	}
	if options.Brand, err = s.settings.loadPanelBrand(); err != nil {
		return err
	}
	if options.FrameAncestors, err = s.settings.parseFrameAncestors(); err != nil {
		return err
	}
	pages, err := panel.New(options)
	if err != nil {
		return err
	}
	return pages.Mount(s.mux)
}
