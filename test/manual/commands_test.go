//go:build unix

package manual_test

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/recado-dev/recado/internal/testkit"
)

// CONTRIBUTING.md says what a page may rely on.
func TestCommands(t *testing.T) {
	for _, p := range readPages(t, "README.md", "docs/*.md") {
		if script := p.buildScript(); script != "" {
			t.Run(filepath.Base(p.path), func(t *testing.T) {
				t.Parallel()
				output := runScript(t, script)
				for _, expected := range expectedOutput[filepath.Base(p.path)] {
					if !strings.Contains(output, expected) {
						t.Errorf("the output does not contain %q:\n%s", expected, output)
					}
				}
			})
		}
	}
}

// expectedOutput is what a page's commands must print, beyond succeeding.
var expectedOutput = map[string][]string{
	"integrating.md": {
		"verified contact.created", `"status_code": 204`, "missing_scope:contacts:read", `"duplicate":true`,
	},
	"migrating.md":    {"verified contact.created", `"data_withheld":[]`},
	"receiving.md":    {exampleDigest},
	"receiving.es.md": {exampleDigest},
}

// buildScript returns the page's sh blocks as one program, which also saves each block that has a title.
func (p page) buildScript() string {
	var script strings.Builder
	hasCommands := false
	for _, b := range p.parseBlocks() {
		if b.title != "" {
			fmt.Fprintf(&script, "cat > %q <<'END_OF_FILE'\n%sEND_OF_FILE\n", b.title, b.text)
		} else if b.language == "sh" {
			script.WriteString(b.text)
			hasCommands = true
		}
	}
	if !hasCommands {
		return ""
	}
	return script.String()
}

var (
	defaultPortPattern     = regexp.MustCompile(`(:|PORT=)(8080|8081|3000)\b`)
	externalProgramPattern = regexp.MustCompile(`\b(curl|jq|node|openssl|psql|python3|sqlite3) `)
)

func runScript(t *testing.T, script string) string {
	t.Helper()
	for _, program := range externalProgramPattern.FindAllStringSubmatch(script, -1) {
		testkit.RequireProgram(t, program[1])
	}
	bash, dir, home := testkit.RequireProgram(t, "bash"), t.TempDir(), t.TempDir()
	testkit.AssertNoError(t, os.Symlink(testkit.PathInRepository(t, "examples"), filepath.Join(dir, "examples")))
	testkit.AssertNoError(t, os.WriteFile(filepath.Join(home, ".curlrc"), []byte("fail\nno-progress-meter\n"), 0o600))

	ports := map[string]string{"8080": findFreePort(t), "8081": findFreePort(t), "3000": findFreePort(t)}
	script = defaultPortPattern.ReplaceAllStringFunc(script, func(match string) string {
		return match[:len(match)-4] + ports[match[len(match)-4:]]
	})
	env := []string{
		"PATH=" + filepath.Dir(testkit.BuildBinary(t)) + ":" + os.Getenv("PATH"), "HOME=" + home, "TMPDIR=" + home,
		"RECADO_LISTEN=127.0.0.1:" + ports["8080"], "PORT=" + ports["3000"],
	}
	if strings.Contains(script, "DATABASE_URL") {
		env = append(env, "DATABASE_URL="+createEmptyDatabase(t))
	}
	if !strings.Contains(script, "recado serve") {
		env = append(env, startPlatform(t, dir, ports["8080"])...)
	}

	// To a file, because background jobs would hold a pipe open.
	output, err := os.Create(filepath.Join(home, "output"))
	testkit.AssertNoError(t, err)
	defer output.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 2*testkit.WaitTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, bash, "-Eeuo", "pipefail", "-c", `trap 'echo "failed: $BASH_COMMAND"' ERR; `+script)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, env, output, output
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	testkit.AssertNoError(t, cmd.Start())
	runErr := cmd.Wait()
	_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // the script's background jobs, if it left any
	printed, err := os.ReadFile(output.Name())
	testkit.AssertNoError(t, err)
	if runErr != nil {
		t.Fatalf("%v\n%s", runErr, printed)
	}
	return string(printed)
}

// createEmptyDatabase creates a database, because psql rejects the search_path in a test schema URL.
func createEmptyDatabase(t *testing.T) string {
	t.Helper()
	address, err := url.Parse(testkit.CreatePostgresSchema(t))
	testkit.AssertNoError(t, err)
	conn, err := pgx.Connect(t.Context(), address.String())
	testkit.AssertNoError(t, err)
	defer conn.Close(t.Context())
	query := address.Query()
	name := query.Get("search_path")
	_, err = conn.Exec(t.Context(), "CREATE DATABASE "+name)
	testkit.AssertNoError(t, err)
	query.Del("search_path")
	address.Path, address.RawQuery = name, query.Encode()
	return address.String()
}

// startPlatform serves ./recado-data in dir with the fixtures of CONTRIBUTING.md, and returns their variables.
func startPlatform(t *testing.T, dir, port string) []string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), testkit.BuildBinary(t), "serve",
		testkit.AllowLoopback, "--listen=127.0.0.1:"+port, "--admin-key="+testkit.AdminKey)
	cmd.Dir = dir
	server, receiver := testkit.StartProcessWithCommand(t, cmd), testkit.NewReceiver(t)
	server.PutEventType("contact.updated")
	server.PutEventType("lead.created")
	acme := server.CreateWorkspace("acme")
	acme.WithMember("owner", M{"role": "owner", "scopes": []string{"*"}})
	sub := acme.Subscribe(receiver.URL)
	event := acme.Publish()
	sub.WaitForDelivery(event, "succeeded")
	return []string{
		"RECADO_URL=" + server.URL, "RECADO_ADMIN_KEY=" + testkit.AdminKey,
		"RECADO_KEY=" + acme.Token(),
		"SUBSCRIPTION_ID=" + sub.ID, "SECRET=" + sub.Secret, "EVENT_ID=" + event, "RECEIVER_URL=" + receiver.URL,
	}
}
