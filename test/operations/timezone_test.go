package operations_test

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/recado-dev/recado/internal/testkit"
)

// Filters resolve names such as "Europe/Madrid" with time.LoadLocation. It prefers the system's database, which a test
// cannot remove, so this searches the binary for the fallback that Windows depends on.
func TestBinaryEmbedsTimeZoneDatabase(t *testing.T) {
	t.Parallel()
	goRoot := strings.TrimSpace(testkit.RunCommand(t, exec.CommandContext(t.Context(), "go", "env", "GOROOT")))
	zones, err := zip.OpenReader(filepath.Join(goRoot, "lib", "time", "zoneinfo.zip"))
	testkit.AssertNoError(t, err)
	defer zones.Close()
	zoneData, err := fs.ReadFile(zones, "Europe/Madrid")
	testkit.AssertNoError(t, err)
	binary, err := os.ReadFile(testkit.BuildBinary(t))
	testkit.AssertNoError(t, err)
	testkit.AssertEqual(t, "the binary contains Europe/Madrid", bytes.Contains(binary, zoneData), true)
}
