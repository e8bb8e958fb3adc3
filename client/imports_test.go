package client_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/recado-dev/recado/internal/testkit"
)

func TestPublicPackagesImportOnlyRestAndStandardLibrary(t *testing.T) {
	const module = "github.com/recado-dev/recado/"
	for _, name := range []string{"client", "verify", "rest", "outbox"} {
		output, err := exec.CommandContext(t.Context(), "go", "list", "-deps",
			"-f", "{{if not .Standard}}{{.ImportPath}}{{end}}", module+name).Output()
		testkit.AssertNoError(t, err)
		imports := strings.Fields(string(output))
		forbidden := slices.DeleteFunc(slices.Clone(imports), func(path string) bool {
			return path == module+name || path == module+"rest"
		})
		if len(imports) == 0 || len(forbidden) > 0 {
			t.Errorf("%s imports %v, expected only rest and the standard library", name, imports)
		}
	}
}
