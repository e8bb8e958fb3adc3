package panel

import (
	"math"
	"testing"
)

func TestBrandColorsHaveMinimumContrast(t *testing.T) {
	// The lightest gray that meets WCAG AA on white.
	if ratio := computeContrast(Color{0x76, 0x76, 0x76}, white); math.Abs(ratio-4.54) > 0.01 {
		t.Fatalf("contrast = %.2f, expected 4.54", ratio)
	}
	for i := range 16 * 16 * 16 {
		brandColor := Color{byte(i>>8) * 17, byte(i>>4&15) * 17, byte(i&15) * 17}
		for _, pair := range [][2]Color{
			{brandColor.selectTextColor(), brandColor},
			{brandColor.ensureContrast(lightBackground), lightBackground},
			{brandColor.ensureContrast(darkBackground), darkBackground},
		} {
			if computeContrast(pair[0], pair[1]) < minContrast {
				t.Fatalf("brand color %s: %s has too little contrast with %s", brandColor, pair[0], pair[1])
			}
		}
	}
}
