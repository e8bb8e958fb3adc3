package openapi_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/recado-dev/recado/internal/testkit"
)

// project is a directory with the files of testdata, the npm packages and the server's document.
type project struct {
	t   *testing.T
	dir string
}

func newProject(t *testing.T, app *testkit.App) project {
	t.Helper()
	p := project{t: t, dir: t.TempDir()}
	testkit.AssertNoError(t, os.CopyFS(p.dir, os.DirFS("testdata")))
	testkit.AssertNoError(t, os.Symlink(testkit.PathInRepository(t, "test/node/node_modules"),
		filepath.Join(p.dir, "node_modules")))
	p.writeFile("openapi.json", readDocument(t, app).text)
	return p
}

func (p project) writeFile(name, text string) {
	p.t.Helper()
	testkit.AssertNoError(p.t, os.WriteFile(filepath.Join(p.dir, name), []byte(text), 0o600))
}

// runProgram runs a program in p.dir. It disables the network access of Redocly's library, which the generator uses
// too.
func (p project) runProgram(program string, args ...string) string {
	p.t.Helper()
	cmd := exec.CommandContext(p.t.Context(), program, args...)
	cmd.Dir, cmd.Env = p.dir, append(os.Environ(), "REDOCLY_TELEMETRY=off", "REDOCLY_SUPPRESS_UPDATE_NOTICE=true")
	return testkit.RunCommand(p.t, cmd)
}

func TestDocumentPassesRedoclyLint(t *testing.T) {
	t.Parallel()
	redocly := testkit.RequireNodeTool(t, "redocly")
	newProject(t, testkit.StartApp(t, testkit.NewSQLiteDatabase(t))).
		runProgram(redocly, "lint", "--config=lint.yaml", "--format=stylish", "openapi.json")
}

func TestGeneratedClientTypeChecksAndWorks(t *testing.T) {
	t.Parallel()
	generate, tsc := testkit.RequireNodeTool(t, "openapi-typescript"), testkit.RequireNodeTool(t, "tsc")
	app, receiver := testkit.StartApp(t, testkit.NewSQLiteDatabase(t)), testkit.NewReceiver(t)
	p := newProject(t, app)
	p.runProgram(generate, "openapi.json", "--output=recado.d.ts")
	p.writeFile("tsconfig.json", fmt.Sprintf(`{"extends": %q, "files": ["client.mjs"], "include": []}`,
		testkit.PathInRepository(t, "test/node/tsconfig.json")))
	p.runProgram(tsc)

	eventID := p.runProgram("node", "client.mjs", app.URL, testkit.AdminKey, receiver.URL)
	receiver.WaitForRequest(1).AssertEqual("id", strings.TrimSpace(eventID)).AssertEqual("data.total", 12)
}
