package panel

import (
	"bytes"
	"embed"
	"encoding/json"
	"fmt"
	"html/template"
	"io/fs"
	"net/url"
	"path"
	"strings"
	"sync"
	"time"

	"golang.org/x/text/number"

	"github.com/recado-dev/recado/internal/i18n"
	"github.com/recado-dev/recado/internal/timefmt"
	"github.com/recado-dev/recado/internal/webhook"
)

// The files in templates are shared by all pages. Each file in templates/pages defines a page's "title" and "main".
//
//go:embed templates
var templateFiles embed.FS

// translator renders the pages in one language.
type translator struct {
	*i18n.Translator
	loadPages func() map[string]*template.Template
}

var loadTranslators = sync.OnceValue(func() map[*i18n.Translator]*translator {
	translators := map[*i18n.Translator]*translator{}
	for _, tag := range i18n.Languages {
		t := &translator{Translator: i18n.SelectTranslator(tag.String())}
		t.loadPages = sync.OnceValue(t.parsePages)
		translators[t.Translator] = t
	}
	return translators
})

// selectTranslator returns the translator for a locale or an Accept-Language header.
func selectTranslator(preference string) *translator {
	return loadTranslators()[i18n.SelectTranslator(preference)]
}

// translate returns an error for an unknown key, so that no page displays a raw key.
func (t *translator) translate(key string, args ...any) (string, error) {
	if !i18n.HasKey(key) {
		return "", fmt.Errorf("no translation for key %q", key)
	}
	return t.Sprintf(key, args...), nil
}

// translateEnum translates a model value, such as a status, or returns it unchanged if it has no translation. The part
// after a colon, as in missing_scope:leads:read, is the format argument.
func (t *translator) translateEnum(keyPrefix string, value any) string {
	name, argument, _ := strings.Cut(fmt.Sprint(value), ":")
	if !i18n.HasKey(keyPrefix + name) {
		return fmt.Sprint(value)
	}
	return t.Sprintf(keyPrefix+name, argument)
}

// must panics on err. It is used only for embedded files, whose errors the tests detect.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (t *translator) parsePages() map[string]*template.Template {
	shared := must(template.New("").Funcs(template.FuncMap{
		"t":                  t.translate,
		"translateEnum":      t.translateEnum,
		"formatAttemptError": t.FormatAttemptError,
		"formatBytes":        t.formatBytes,
		"formatCount":        t.formatCount,
		"formatDuration":     t.formatDuration,
		"formatNotification": t.FormatNotification,
		"formatNumber":       t.formatNumber,
		"formatPercent":      t.formatPercent,
		"formatTime":         timefmt.FormatTime,
		"dict":               buildDict,
		"escapePath":         url.PathEscape,
		"indentJSON":         indentJSON,
		"join":               strings.Join,
		"list":               func(items ...any) []any { return items },
		"toString":           func(raw []byte) string { return string(raw) },
	}).ParseFS(templateFiles, "templates/*.html"))
	pages := map[string]*template.Template{}
	for _, file := range must(fs.Glob(templateFiles, "templates/pages/*.html")) {
		pages[strings.TrimSuffix(path.Base(file), ".html")] = must(must(shared.Clone()).ParseFS(templateFiles, file))
	}
	return pages
}

// buildDict builds named template arguments from alternating names and values.
func buildDict(pairs ...any) map[any]any {
	dict := map[any]any{}
	for i := 0; i < len(pairs); i += 2 {
		dict[pairs[i]] = pairs[i+1]
	}
	return dict
}

// indentJSON indents JSON without decoding it, which preserves number literals and escapes. A large document is
// returned unchanged, because indenting a deeply nested one could make it a hundred times larger.
func indentJSON(raw []byte) string {
	const maxIndentedBytes = 64 << 10
	var indented bytes.Buffer
	if len(raw) > maxIndentedBytes || json.Indent(&indented, raw, "", "  ") != nil {
		return string(raw)
	}
	return indented.String()
}

func (t *translator) formatNumber(value any) string {
	return t.Sprint(number.Decimal(value, number.MaxFractionDigits(3)))
}

// formatCount formats a count that is capped at [webhook.MaxResultCount].
func (t *translator) formatCount(value int) string {
	if value >= webhook.MaxResultCount {
		return t.formatNumber(webhook.MaxResultCount) + "+"
	}
	return t.formatNumber(value)
}

// formatPercent rounds down, so that a rate with any failure is never shown as 100%.
func (t *translator) formatPercent(part, total int64) string {
	return t.Sprint(number.Percent(float64(part*1000/total)/1000, number.MaxFractionDigits(1)))
}

func (t *translator) formatWithUnit(value float64, unit string) string {
	return t.Sprint(number.Decimal(value, number.MaxFractionDigits(1))) + "\u00a0" + unit
}

func (t *translator) formatDuration(d time.Duration) string {
	switch {
	case d < time.Second:
		return t.formatWithUnit(float64(d)/float64(time.Millisecond), "ms")
	case d < time.Minute:
		return t.formatWithUnit(d.Seconds(), "s")
	case d < time.Hour:
		return t.formatWithUnit(d.Minutes(), "min")
	default:
		return t.formatWithUnit(d.Hours(), "h")
	}
}

func (t *translator) formatBytes(size int64) string {
	if size < 1e9 {
		return t.formatWithUnit(float64(size)/1e6, "MB")
	}
	return t.formatWithUnit(float64(size)/1e9, "GB")
}
