// Package cli_test runs the real program's commands against a running server.
package cli_test

import (
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/recado-dev/recado/internal/testkit"
)

type M = testkit.M

func TestMain(m *testing.M) { testkit.Main(m) }

// shell is a working directory and an environment for commands.
type shell struct {
	t     *testing.T
	dir   string
	env   []string
	stdin io.Reader
}

func newShell(t *testing.T) shell {
	inherited := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "RECADO_")
	})
	return shell{t: t, dir: t.TempDir(), env: inherited}
}

// newPlatformShell returns a shell with the admin key.
func newPlatformShell(t *testing.T, app *testkit.App) shell {
	return newShell(t).withEnv("RECADO_URL="+app.URL, "RECADO_ADMIN_KEY="+testkit.AdminKey)
}

// newCustomerShell returns a shell with only the workspace's key.
func newCustomerShell(t *testing.T, w testkit.Workspace) shell {
	return newShell(t).withEnv("RECADO_URL="+w.URL, "RECADO_KEY="+w.Token())
}

func (s shell) withEnv(variables ...string) shell {
	s.env = slices.Concat(s.env, variables)
	return s
}

func (s shell) withStdin(stdin io.Reader) shell {
	s.stdin = stdin
	return s
}

func (s shell) writeFile(name, text string) {
	testkit.AssertNoError(s.t, os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o600))
}

// command is a running or exited recado process.
type command struct {
	t              *testing.T
	cmd            *exec.Cmd
	stdout, stderr testkit.Buffer
}

// start splits line at spaces, and appends args unchanged.
func (s shell) start(line string, args ...string) *command {
	s.t.Helper()
	args = append(strings.Fields(line), args...)
	c := &command{t: s.t, cmd: exec.CommandContext(s.t.Context(), testkit.BuildBinary(s.t), args...)}
	c.cmd.Dir = s.dir
	c.cmd.Env = s.env
	c.cmd.Stdin, c.cmd.Stdout, c.cmd.Stderr = s.stdin, &c.stdout, &c.stderr
	testkit.AssertNoError(s.t, c.cmd.Start())
	s.t.Cleanup(func() {
		_ = c.cmd.Wait()
		if s.t.Failed() {
			s.t.Logf("%s\n%s%s", line, c.stdout.Tail(), c.stderr.Tail())
		}
	})
	return c
}

// run runs a command that must succeed.
func (s shell) run(line string, args ...string) *command {
	s.t.Helper()
	return s.start(line, args...).assertExitCode(0)
}

// runJSON runs a command with --json, and returns its first line.
func (s shell) runJSON(line string, args ...string) testkit.JSON {
	s.t.Helper()
	return testkit.ParseJSON(s.t, []byte(s.run(line, append(args, "--json")...).stdout.String()))
}

func (c *command) assertExitCode(code int) *command {
	c.t.Helper()
	_ = c.cmd.Wait()
	testkit.AssertEqual(c.t, "exit code", c.cmd.ProcessState.ExitCode(), code)
	return c
}

func (c *command) interrupt() *command {
	c.t.Helper()
	if err := c.cmd.Process.Signal(os.Interrupt); err != nil {
		c.t.Skip("cannot interrupt a process here:", err)
	}
	return c
}

func (c *command) waitForStdout(pattern string) string {
	c.t.Helper()
	return c.waitForOutput(&c.stdout, pattern)
}

func (c *command) waitForStderr(pattern string) string {
	c.t.Helper()
	return c.waitForOutput(&c.stderr, pattern)
}

// waitForOutput waits until stream matches pattern, and returns the text of the last capture group.
func (c *command) waitForOutput(stream *testkit.Buffer, pattern string) string {
	c.t.Helper()
	var match []string
	testkit.WaitUntil(c.t, pattern, func() bool {
		match = regexp.MustCompile("(?m)" + pattern).FindStringSubmatch(stream.String())
		if match == nil && c.cmd.ProcessState != nil {
			c.t.Fatalf("no %s in the output", pattern)
		}
		return match != nil
	})
	return match[len(match)-1]
}

// getFeed returns the envelopes of a workspace's first events, as they were sent.
func getFeed(w testkit.Workspace) *testkit.Response {
	return w.Get("/api/v1/events?include_data=true&limit=200").AssertStatus(http.StatusOK)
}
