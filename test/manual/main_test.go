// Package manual_test runs the commands of the manual and the example receivers, and checks links and tables.
package manual_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/recado-dev/recado/internal/testkit"
)

type M = testkit.M

func TestMain(m *testing.M) { testkit.Main(m) }

// page is a Markdown file.
type page struct {
	path, text string
}

// block is a fenced block of a page.
type block struct {
	language, title, text string
}

func readPage(t *testing.T, path string) page {
	t.Helper()
	text, err := os.ReadFile(path)
	testkit.AssertNoError(t, err)
	return page{path: path, text: string(text)}
}

func readManualPage(t *testing.T, name string) page {
	t.Helper()
	return readPage(t, testkit.PathInRepository(t, "docs/"+name))
}

// readPages reads the files that match patterns, which are relative to the repository root.
func readPages(t *testing.T, patterns ...string) (list []page) {
	t.Helper()
	for _, pattern := range patterns {
		paths, err := filepath.Glob(testkit.PathInRepository(t, pattern))
		testkit.AssertNoError(t, err)
		for _, path := range paths {
			list = append(list, readPage(t, path))
		}
	}
	return list
}

var fencePattern = regexp.MustCompile("(?ms)^ *```(\\w*)(?: title=\"([^\"\n]+)\")?[^\n]*\n(.*?)^ *```$")

func (p page) parseBlocks() (list []block) {
	for _, parts := range fencePattern.FindAllStringSubmatch(p.text, -1) {
		list = append(list, block{language: parts[1], title: parts[2], text: parts[3]})
	}
	return list
}

// stripBlocks returns the page without its blocks.
func (p page) stripBlocks() string { return fencePattern.ReplaceAllString(p.text, "") }

func findFreePort(t *testing.T) string {
	t.Helper()
	port, err := testkit.FindFreePort()
	testkit.AssertNoError(t, err)
	return strconv.Itoa(port)
}

func (p page) assertContains(t *testing.T, text string) {
	t.Helper()
	if !strings.Contains(p.text, text) {
		t.Errorf("%s does not contain %s", filepath.Base(p.path), text)
	}
}
