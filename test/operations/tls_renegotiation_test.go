package operations_test

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/recado-dev/recado/internal/testkit"
)

// The receiver is OpenSSL's, because crypto/tls cannot renegotiate as a server.
func TestTLSRenegotiationBeforeResponseIsAccepted(t *testing.T) {
	t.Parallel()
	program := testkit.RequireProgram(t, "openssl")
	authority, caFlag := newAuthority(t)
	certificate := createCertificate(t, "receiver.test", authority, tomorrow)
	key, err := x509.MarshalPKCS8PrivateKey(certificate.PrivateKey)
	testkit.AssertNoError(t, err)
	pemFile := filepath.Join(t.TempDir(), "receiver.pem")
	testkit.AssertNoError(t, os.WriteFile(pemFile, append(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...), 0o600))
	port, err := testkit.FindFreePort()
	testkit.AssertNoError(t, err)

	output := &testkit.Buffer{}
	cmd := exec.CommandContext(t.Context(), program, "s_server", "-tls1_2", "-state", "-cert", pemFile,
		"-accept", fmt.Sprint("127.0.0.1:", port))
	cmd.Stdout, cmd.Stderr = output, output
	input, err := cmd.StdinPipe()
	testkit.AssertNoError(t, err)
	testkit.AssertNoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	output.WaitForText(t, "ACCEPT")

	app := startWithLoopbackResolver(t, testkit.NewSQLiteDatabase(t), caFlag)
	app.PutPolicy("standard", M{"delays": []string{}, "timeout": "1m"})
	acme := app.CreateWorkspace("acme")
	sub := acme.Subscribe(fmt.Sprint("https://receiver.test:", port))
	acme.Publish()
	output.WaitForText(t, "Content-Length")
	_, err = io.WriteString(input, "r\n") // s_server's command to renegotiate
	testkit.AssertNoError(t, err)
	testkit.WaitUntil(t, "the second handshake to end", func() bool {
		return strings.Count(output.String(), "write finished") == 2 || strings.Contains(output.String(), "alert")
	})
	_, err = io.WriteString(input, "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
	testkit.AssertNoError(t, err)
	sub.WaitForAttempts(1)[0].AssertEqual("error", nil).AssertEqual("status_code", 200)
}
