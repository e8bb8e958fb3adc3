package panel

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"net/http"
	"strings"
)

const svgMediaType = "image/svg+xml"

// Brand is the name, color and logo that the panel displays.
type Brand struct {
	Name  string
	Color Color
	Logo  *Logo // optional
}

// Logo is an image file with its media type.
type Logo struct {
	content   []byte
	mediaType string
}

// NewLogo detects the media type of content, and returns an error if it is not an image.
func NewLogo(content []byte) (*Logo, error) {
	mediaType := http.DetectContentType(content)
	if strings.HasPrefix(mediaType, "text/") && bytes.Contains(content, []byte("<svg")) {
		mediaType = svgMediaType
	}
	if !strings.HasPrefix(mediaType, "image/") {
		return nil, errors.New("not an SVG, PNG, JPEG, GIF or WebP image")
	}
	return &Logo{content: content, mediaType: mediaType}, nil
}

// Color is an sRGB color: red, green and blue.
type Color [3]byte

var (
	black, white = Color{}, Color{0xff, 0xff, 0xff}
	// The backgrounds of assets/base.css against which text has the least contrast.
	lightBackground, darkBackground = Color{0xee, 0xf0, 0xf4}, Color{0x23, 0x28, 0x33}
)

// minContrast is the contrast ratio that WCAG level AA requires for text.
const minContrast = 4.5

// UnmarshalText parses #rrggbb or #rgb. The # is optional.
func (c *Color) UnmarshalText(text []byte) error {
	digits := strings.TrimPrefix(strings.TrimSpace(string(text)), "#")
	if len(digits) == len(c) {
		digits = string([]byte{digits[0], digits[0], digits[1], digits[1], digits[2], digits[2]})
	}
	channels, err := hex.DecodeString(digits)
	if err != nil || len(channels) != len(c) {
		return fmt.Errorf("expected a color such as #4f46e5, not %.20q", text)
	}
	*c = Color(channels)
	return nil
}

func (c Color) String() string { return "#" + hex.EncodeToString(c[:]) }

func (c Color) computeLuminance() (sum float64) {
	for i, weight := range []float64{0.2126, 0.7152, 0.0722} {
		if value := float64(c[i]) / 255; value <= 0.04045 {
			sum += weight * value / 12.92
		} else {
			sum += weight * math.Pow((value+0.055)/1.055, 2.4)
		}
	}
	return sum
}

func computeContrast(a, b Color) float64 {
	ratio := (a.computeLuminance() + 0.05) / (b.computeLuminance() + 0.05)
	return max(ratio, 1/ratio)
}

// selectTextColor returns white if it has minContrast with c, and black otherwise.
func (c Color) selectTextColor() Color {
	if computeContrast(c, white) >= minContrast {
		return white
	}
	return black
}

// ensureContrast returns c, darkened or lightened until it has minContrast with background.
func (c Color) ensureContrast(background Color) Color {
	const stepCount = 50
	mixed := c
	target := background.selectTextColor()
	for step := 1; computeContrast(mixed, background) < minContrast; step++ {
		for i := range mixed {
			//nolint:gosec // a weighted mean of two bytes
			mixed[i] = byte((int(c[i])*(stepCount-step) + int(target[i])*step) / stepCount)
		}
	}
	return mixed
}

func (c Color) buildStylesheet() []byte {
	return fmt.Appendf(nil, ":root { --brand: %s; --on-brand: %s; --accent: light-dark(%s, %s); }\n",
		c, c.selectTextColor(), c.ensureContrast(lightBackground), c.ensureContrast(darkBackground))
}
