package panel

import (
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/recado-dev/recado/internal/i18n"
	"github.com/recado-dev/recado/rest"
)

// findInSources returns the first group of each match in the non-test files.
func findInSources(t *testing.T, pattern string, globs ...string) (matches []string) {
	t.Helper()
	for _, glob := range globs {
		for _, file := range must(filepath.Glob(glob)) {
			if strings.HasSuffix(file, "_test.go") {
				continue
			}
			for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(string(must(os.ReadFile(file))), -1) {
				matches = append(matches, match[1])
			}
		}
	}
	if len(matches) == 0 {
		t.Fatalf("nothing matches %s in %v", pattern, globs)
	}
	return matches
}

func getEnumValues[T any](field string) []string {
	structField, _ := reflect.TypeFor[T]().FieldByName(field)
	return strings.Split(structField.Tag.Get("enum"), ",")
}

// listUsedKeys returns the literal keys in the sources, and those that are built from a prefix and a value.
func listUsedKeys(t *testing.T) []string {
	const goFiles, templates, pages = "*.go", "templates/*.html", "templates/pages/*.html"
	used := slices.Concat(
		findInSources(t, `\bt "([^"]+)"`, templates, pages),
		findInSources(t, `(?:Sprintf|newCountChart)\("(\w+\.[\w.]+)"`, goFiles),
		findInSources(t, `"(flash\.\w+)"`, goFiles),
	)
	messageNames := slices.Concat(slices.Collect(maps.Values(messageNameByCode)),
		findInSources(t, `(?:renderMessage\(|name = )"(\w+)"`, goFiles))
	inputs := slices.Concat(findInSources(t, `"Name" "(\w+)"`, "templates/pages/form.html"),
		[]string{"include_data", "ordered", "since", "until"})
	statuses := getEnumValues[rest.Delivery]("Status")
	valuesByPrefix := map[string][]string{
		"message.": messageNames, "message_text.": messageNames,
		"field.":  slices.Concat(inputs, findInSources(t, `\{"(\w+)", `, "../webhook/ownership.go")),
		"hint.":   slices.DeleteFunc(inputs, func(name string) bool { return name == "events" }),
		"status.": statuses, "filter.": statuses, "recover_hint.": statuses,
		"state.":        append(findInSources(t, `return "(\w+)"`, "endpoints.go"), "disabled", "paused", "failing"),
		"period.":       findInSources(t, `\{"(\w+)", "\w+", history.Window`, "endpoints.go"),
		"overlap.":      findInSources(t, `"(\d+[shd])"`, "templates/pages/signing.html"),
		"audited.":      findInSources(t, `Action\w+ += "([\w.]+)"`, "../webhook/*.go"),
		"outcome.":      append(getEnumValues[rest.Explanation]("Outcome"), "unknown"),
		"paused.":       getEnumValues[rest.Subscription]("PausedReason"),
		"format.":       getEnumValues[rest.Subscription]("Format"),
		"skip.":         getEnumValues[rest.Delivery]("SkipReason"),
		"actor.":        getEnumValues[rest.Actor]("Kind"),
		"role.":         getEnumValues[rest.Member]("Role"),
		"notification.": getEnumValues[rest.Notification]("Kind"),
		"omission.":     {"sensitive", "owner_unavailable", "missing_scope", "restricted_visibility"},
		"redacted.":     {"sensitive", "erased", "missing_scope", "restricted_visibility"},
	}
	for _, prefix := range findInSources(t, `translateEnum "([^"]+)"`, templates, pages) {
		if valuesByPrefix[prefix] == nil {
			t.Errorf("valuesByPrefix lacks the prefix %s", prefix)
		}
	}
	for prefix, values := range valuesByPrefix {
		for _, value := range values {
			used = append(used, prefix+value)
		}
	}
	return used
}

func TestTranslationKeysAreDefinedAndUsed(t *testing.T) {
	texts, used := i18n.Texts(), listUsedKeys(t)
	for _, key := range used {
		if texts[key] == nil {
			t.Errorf("%s has no translation", key)
		}
	}
	// An issue.FIELD.CODE key is used if the validation code contains its field and its code.
	validatorLiterals := findInSources(t, `"(\w+)"`, "../service/subscriptions/*.go", "../engine/egress/*.go",
		"../webhook/*.go", "../webhook/filter/*.go")
	for key := range texts {
		// Package i18n's test checks the notify.* keys.
		if strings.HasPrefix(key, "notify.") || slices.Contains(used, key) {
			continue
		}
		parts, isIssue := strings.CutPrefix(key, "issue.")
		isUnknown := func(part string) bool { return !slices.Contains(validatorLiterals, part) }
		if !isIssue || slices.ContainsFunc(strings.Split(parts, "."), isUnknown) {
			t.Errorf("%s is not used", key)
		}
	}
}

func TestTranslatorFormatsCountsAndEnums(t *testing.T) {
	english, spanish := selectTranslator(""), selectTranslator("es-MX")
	for actual, expected := range map[string]string{
		english.Sprintf("endpoints.attempts", int64(1)):                        "1 attempt",
		english.Sprintf("endpoints.attempts", 12345):                           "12,345 attempts",
		spanish.Sprintf("endpoints.attempts", 0):                               "0 intentos",
		spanish.Sprintf("recover.matching", 1, "1"):                            "Se enviará 1 evento.",
		spanish.Sprintf("recover.matching", 10000, spanish.formatCount(10000)): "Se enviarán 10.000+ eventos.",
		english.formatPercent(99_999, 100_000):                                 "99.9%",
		english.translateEnum("omission.", "missing_scope:leads:read"):         "The owner lacks the permission leads:read.",
		english.translateEnum("omission.", "something_new"):                    "something_new",
	} {
		if actual != expected {
			t.Errorf("got %q, expected %q", actual, expected)
		}
	}
}
