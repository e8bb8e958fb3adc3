package i18n

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestSelectTranslatorUsesFirstSupportedPreference(t *testing.T) {
	for preferences, expected := range map[string]string{
		"": "en", "es": "es", "ES-419": "es", "es-CO,en;q=0.5": "es", "en;q=0.5,es": "es", "fr,es;q=0.5": "es",
		"fr": "en", "fr|es": "es", "|es": "es", "*|es": "es", ";;;|es": "es", "en-US|es": "en",
	} {
		if actual := SelectTranslator(strings.Split(preferences, "|")...).Tag.String(); actual != expected {
			t.Errorf("%q: got %s, expected %s", preferences, actual, expected)
		}
	}
}

func TestTextsHaveSameArgumentsInEveryLanguage(t *testing.T) {
	verbOrPluralSeparator := regexp.MustCompile(`%(\[\d])?[a-z]| \| `)
	for key, byLanguage := range Texts() {
		expected := verbOrPluralSeparator.FindAllString(byLanguage["en"], -1)
		for _, tag := range Languages {
			text := byLanguage[tag.String()]
			if actual := verbOrPluralSeparator.FindAllString(text, -1); text == "" || !slices.Equal(actual, expected) {
				t.Errorf("%s in %s is %q: it has %q and English has %q", key, tag, text, actual, expected)
			}
		}
	}
}
