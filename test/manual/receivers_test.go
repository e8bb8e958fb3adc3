package manual_test

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/recado-dev/recado/internal/testkit"
)

func TestReceiversAcceptOnlyValidSignatures(t *testing.T) {
	t.Parallel()
	commands := map[string]func(*testing.T) []string{
		"node": func(t *testing.T) []string {
			return []string{
				testkit.RequireProgram(t, "node"), testkit.PathInRepository(t, "examples/receivers/node/receiver.mjs"),
			}
		},
		"python": func(t *testing.T) []string {
			return []string{
				testkit.RequireProgram(t, "python3"), testkit.PathInRepository(t, "examples/receivers/python/receiver.py"),
			}
		},
		"go": func(t *testing.T) []string {
			program := filepath.Join(t.TempDir(), "receiver.exe")
			source := testkit.PathInRepository(t, "examples/receivers/go")
			testkit.RunCommand(t, exec.CommandContext(t.Context(), "go", "build", "-o", program, source))
			return []string{program}
		},
	}
	for language, command := range commands {
		t.Run(language, func(t *testing.T) {
			const secret = "whsec_an-imported-secret"
			url, output := startReceiver(t, command(t), secret)
			acme := testkit.StartApp(t, testkit.NewSQLiteDatabase(t), "--brand=Acme Pay").CreateWorkspace("acme")
			for _, format := range []string{"notice", "object"} {
				sub := acme.Subscribe(url, M{"format": format, "secret": secret})
				acme.Publish(M{"data": M{"name": "Ñandú <&>"}})
				id := sub.WaitForAttempts(1)[0].AssertEqual("status_code", http.StatusNoContent).GetString("request_payload.id")
				output.WaitForText(t, "verified contact.created "+id)

				sub.Post(sub.Path+"/rotate-secret", nil).AssertStatus(http.StatusOK)
				acme.Publish()
				sub.WaitForAttempts(2)[0].AssertEqual("status_code", http.StatusNoContent)

				sub.Post(sub.Path+"/end-rotation", nil).AssertStatus(http.StatusOK)
				sub.Post(sub.Path+"/test", nil).AssertStatus(http.StatusAccepted)
				sub.WaitForAttempts(3)[0].AssertEqual("status_code", http.StatusBadRequest)
				sub.Delete(sub.Path).AssertStatus(http.StatusNoContent)
			}
			assertInvalidSignaturesRejected(t, testkit.NewPlatform(t, url).Client, secret)
		})
	}
}

func assertInvalidSignaturesRejected(t *testing.T, sender testkit.Client, secret string) {
	t.Helper()
	const body = `{"id":"1","type":"contact.created","tenant_id":"acme"}`
	now := time.Now()
	validHeader := computeSignature(secret, now, body)
	for _, c := range []struct {
		name, header, body string
		status             int
	}{
		{"a valid signature", validHeader, body, http.StatusNoContent},
		{"a changed body", validHeader, strings.Replace(body, "acme", "acmf", 1), http.StatusBadRequest},
		{"an added space", validHeader, body + " ", http.StatusBadRequest},
		{"an old signature", computeSignature(secret, now.Add(-time.Hour), body), body, http.StatusBadRequest},
		{"a future timestamp", computeSignature(secret, now.Add(time.Hour), body), body, http.StatusBadRequest},
		{"a truncated signature", validHeader[:len(validHeader)-2], body, http.StatusBadRequest},
		{"a non-hex signature", fmt.Sprintf("t=%d,v1=ñ", now.Unix()), body, http.StatusBadRequest},
		{"no signature", "", body, http.StatusBadRequest},
	} {
		response := sender.WithHeader("X-Webhook-Signature", c.header).Post("/", c.body)
		testkit.AssertEqual(t, "status for "+c.name, response.Status, c.status)
	}
}

func computeSignature(secret string, at time.Time, body string) string {
	return testkit.ComputeSignature(strconv.FormatInt(at.Unix(), 10), body, secret)
}

func startReceiver(t *testing.T, command []string, secret string) (url string, output *testkit.Buffer) {
	t.Helper()
	port, output := findFreePort(t), &testkit.Buffer{}
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), "WEBHOOK_SECRET="+secret, "PORT="+port), output, output
	testkit.AssertNoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Wait() // cancelling the test's context has killed the process
		if t.Failed() {
			t.Logf("the receiver printed:\n%s", output)
		}
	})
	testkit.WaitUntil(t, "the receiver to listen", func() bool {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", "127.0.0.1:"+port)
		return err == nil && conn.Close() == nil
	})
	return "http://127.0.0.1:" + port, output
}
