package manual_test

import (
	"regexp"
	"testing"

	"github.com/recado-dev/recado/internal/testkit"
)

// test/behaviour runs the two programs on real deliveries.
func TestLibraryCallsInManualAndPanelAreTheTestedOnes(t *testing.T) {
	readFile := func(name string) page { return readPage(t, testkit.PathInRepository(t, name)) }
	programs := page{
		path: "the verifier programs",
		text: readFile("test/node/verify-deliveries.js").text + readFile("test/golibraries/main.go").text,
	}
	callPattern := regexp.MustCompile("(?:`|<code>)([\\w .,:=]+\\((?:secret|body)[^`<]*)")
	const panelPage = "internal/panel/templates/pages/signing.html"
	for _, name := range []string{"docs/receiving.md", "docs/receiving.es.md", panelPage} {
		calls := callPattern.FindAllStringSubmatch(readFile(name).stripBlocks(), -1)
		testkit.AssertEqual(t, "library calls in "+name, len(calls), 5)
		for _, call := range calls {
			programs.assertContains(t, call[1])
		}
	}
}
