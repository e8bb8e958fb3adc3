package manual_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	linkPattern        = regexp.MustCompile(`(?:\]\(|\b(?:src|srcset|href)=")([^)"\s]+)`)
	headingPattern     = regexp.MustCompile(`(?m)^#+ (.+)$`)
	punctuationPattern = regexp.MustCompile(`[^\pL\pN _-]`)
)

// listAnchors returns the names that GitHub gives to the page's headings.
func (p page) listAnchors() (names []string) {
	for _, parts := range headingPattern.FindAllStringSubmatch(p.stripBlocks(), -1) {
		words := punctuationPattern.ReplaceAllString(strings.ToLower(parts[1]), "")
		names = append(names, strings.ReplaceAll(words, " ", "-"))
	}
	return names
}

func TestRelativeLinksResolve(t *testing.T) {
	for _, p := range readPages(t, "*.md", "*/*.md", "deploy/*/*.md", "examples/*/*.md") {
		for _, parts := range linkPattern.FindAllStringSubmatch(p.stripBlocks(), -1) {
			if strings.Contains(parts[1], ":") {
				continue
			}
			name, anchor, _ := strings.Cut(parts[1], "#")
			target := p.path
			if name != "" {
				target = filepath.Join(filepath.Dir(p.path), name)
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to %s, which does not exist", filepath.Base(p.path), parts[1])
			} else if anchor != "" && !slices.Contains(readPage(t, target).listAnchors(), anchor) {
				t.Errorf("%s links to %s, which has no such heading", filepath.Base(p.path), parts[1])
			}
		}
	}
}
