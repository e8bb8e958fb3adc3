package cli_test

import (
	"net/http"
	"net/http/cookiejar"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/recado-dev/recado/internal/testkit"
)

// newDemoShell puts temporary files in the shell's directory, and sets server variables that the demo must ignore.
func newDemoShell(t *testing.T) shell {
	sh := newShell(t)
	return sh.withEnv("TMPDIR="+sh.dir, "TMP="+sh.dir, "RECADO_DATABASE=postgres://127.0.0.1:1/real",
		"RECADO_DATA_DIR=real", "RECADO_CATALOG=missing.yaml")
}

func (s shell) assertDirectoryEmpty() {
	s.t.Helper()
	entries, err := os.ReadDir(s.dir)
	testkit.AssertNoError(s.t, err)
	testkit.AssertEqual(s.t, "remaining files", entries, []os.DirEntry{})
}

func TestDemoOnceFallsBackFromPortInUse(t *testing.T) {
	t.Parallel()
	sh, portOwner := newDemoShell(t), testkit.NewReceiver(t)
	demo := sh.run("demo --once --listen", portOwner.Listener.Addr().String())
	demo.waitForStdout(`stored +lead.created.*\n +signed +t=\d+,v1=.*\n +failed +attempt 1.* 503.*\n` +
		` +signed.*\n +verified.*\n +delivered +attempt 2`)
	demo.waitForStdout(`"data_omitted":"sensitive"`)
	demo.waitForStdout(`200 +lead.created +attempt 2.*\n +503 +lead.created +attempt 1`)
	testkit.AssertEqual(t, "standard error", demo.stderr.String(), "")
	sh.assertDirectoryEmpty()
}

func TestDemoCommandsAndLinksWork(t *testing.T) {
	t.Parallel()
	testkit.RequireProgram(t, "curl")
	sh, receiver := newDemoShell(t), testkit.NewReceiver(t)
	demo := sh.start("demo --listen 127.0.0.1:0")
	script := strings.Replace(demo.waitForStdout(`(?s)( +export RECADO_URL.*)\nWaiting`), "http://127.0.0.1:3000",
		receiver.URL, 1)
	output, err := exec.CommandContext(t.Context(), testkit.RequireProgram(t, "sh"), "-ec", script).Output()
	testkit.AssertNoError(t, err)
	testkit.ParseJSON(t, output).AssertContains("data.secret", "whsec_")
	receiver.WaitForRequest(1).AssertEqual("data.id", "con_1")
	demo.waitForStdout(`200 verified  contact.created  "data":{"id":"con_1"`)

	jar, _ := cookiejar.New(nil)
	for _, page := range []string{`Customer's panel +(\S+)`, `Operator's panel +(\S+)`, `API reference +(\S+)`} {
		response, err := (&http.Client{Jar: jar}).Get(demo.waitForStdout(page))
		testkit.AssertNoError(t, err)
		response.Body.Close()
		testkit.AssertEqual(t, page, response.StatusCode, http.StatusOK)
	}
	demo.interrupt().assertExitCode(0)
	sh.assertDirectoryEmpty()
}
