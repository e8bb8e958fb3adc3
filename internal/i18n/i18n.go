// Package i18n holds the English and Spanish texts of the panel, notifications and mail.
package i18n

import (
	"embed"
	"fmt"
	"io/fs"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/feature/plural"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
	"golang.org/x/text/message/catalog"
)

// Each file maps keys to their text in every language. A text is a Sprintf format. If it contains " | ", the part
// before that is the singular, used when the first argument is 1.
//
//go:embed locales
var localeFiles embed.FS

// Languages lists the supported languages. The first is the default.
var Languages = []language.Tag{language.English, language.Spanish}

var languageMatcher = language.NewMatcher(Languages)

// Texts returns the texts by key, then by language.
var Texts = sync.OnceValue(func() (texts map[string]map[string]string) {
	names, _ := fs.Glob(localeFiles, "locales/*.yaml") // the pattern is valid
	for _, name := range names {
		content, _ := localeFiles.ReadFile(name) // it is embedded
		if err := yaml.Unmarshal(content, &texts); err != nil {
			panic(fmt.Errorf("%s: %w", name, err))
		}
	}
	return texts
})

// Translator formats texts and numbers in one language. Its Sprintf takes a key as the format.
type Translator struct {
	*message.Printer
	Tag language.Tag
}

var loadTranslators = sync.OnceValue(func() (translators []*Translator) {
	builder := catalog.NewBuilder()
	for _, tag := range Languages {
		for key, byLanguage := range Texts() {
			text := catalog.String(byLanguage[tag.String()])
			if singular, other, hasPlural := strings.Cut(byLanguage[tag.String()], " | "); hasPlural {
				text = plural.Selectf(1, "", "=1", singular, plural.Other, other)
			}
			if err := builder.Set(tag, key, text); err != nil {
				panic(fmt.Errorf("%s: %w", key, err))
			}
		}
		translators = append(translators, &Translator{message.NewPrinter(tag, message.Catalog(builder)), tag})
	}
	return translators
})

// SelectTranslator returns the translator for the first supported preference, or for English. Each preference is a
// locale or an Accept-Language header.
func SelectTranslator(preferences ...string) *Translator {
	for _, preference := range preferences {
		tags, _, _ := language.ParseAcceptLanguage(preference) // a malformed one has no tags
		if _, index, confidence := languageMatcher.Match(tags...); confidence >= language.High {
			return loadTranslators()[index]
		}
	}
	return loadTranslators()[0]
}

// HasKey reports whether there is a text for key.
func HasKey(key string) bool { return Texts()[key] != nil }
