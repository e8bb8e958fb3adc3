// Package operations_test checks what an operator relies on, mostly on the recado binary.
package operations_test

import (
	"strings"
	"testing"

	"github.com/recado-dev/recado/internal/storage/sqldb"
	"github.com/recado-dev/recado/internal/testkit"
)

type M = testkit.M

func TestMain(m *testing.M) { testkit.Main(m) }

// runSuccessfully returns the stdout of a recado command that must exit with code 0.
func runSuccessfully(t *testing.T, args ...string) string {
	t.Helper()
	stdout, stderr, code := testkit.RunRecado(t, args...)
	if code != 0 {
		t.Fatalf("recado %s: exit code %d: %s", args, code, stderr)
	}
	return stdout
}

// assertCommandFails checks that a command fails with one line that contains expectedMessage, and returns that line.
func assertCommandFails(t *testing.T, expectedMessage string, args ...string) string {
	t.Helper()
	stdout, stderr, code := testkit.RunRecado(t, args...)
	if code == 0 || stdout != "" || strings.Count(stderr, "\n") != 1 || !strings.Contains(stderr, expectedMessage) {
		t.Errorf("recado %s: expected a failure and one line with %q, got exit code %d:\n%s%s",
			args, expectedMessage, code, stdout, stderr)
	}
	return stderr
}

func assertContains(t *testing.T, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Errorf("expected %q in:\n%.3000s", part, text)
	}
}

func assertSignedWith(t *testing.T, request testkit.Request, secret string) {
	t.Helper()
	timestamp := request.Header.Get("X-Webhook-Timestamp")
	_, signature, _ := strings.Cut(testkit.ComputeSignature(timestamp, request.Text, secret), ",")
	assertContains(t, request.Header.Get("X-Webhook-Signature"), signature)
}

func assertSQLiteIntegrity(t *testing.T, tables sqldb.DB) {
	t.Helper()
	const countErrors = `SELECT count(*) FROM pragma_integrity_check WHERE integrity_check <> 'ok'`
	testkit.AssertEqual(t, "integrity errors", testkit.QueryCount(t, tables, countErrors), 0)
}
