package testkit

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// PathInRepository returns the absolute path of a file of the repository.
func PathInRepository(t testing.TB, name string) string {
	t.Helper()
	dir, err := os.Getwd()
	AssertNoError(t, err)
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return filepath.Join(dir, name)
		}
	}
	t.Fatal("the test is not running inside the repository")
	return ""
}

// RequireNodeTool returns the path of an executable of the npm packages in test/node, or calls SkipUnavailable.
func RequireNodeTool(t testing.TB, name string) string {
	t.Helper()
	RequireProgram(t, "node")
	path := PathInRepository(t, "test/node/node_modules/.bin/"+name)
	if _, err := os.Stat(path); err != nil {
		SkipUnavailable(t, name+" is not installed; run npm ci in test/node")
	}
	return path
}

// RunCommand runs cmd and returns its combined output. It fails the test if cmd fails.
func RunCommand(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, output)
	}
	return string(output)
}
