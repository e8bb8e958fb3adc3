package testkit

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"testing"
)

var buildOnce = sync.OnceValues(func() (string, error) {
	dir, err := os.MkdirTemp("", "recado-binary")
	if err != nil {
		return "", err
	}
	AtExit(func() { _ = os.RemoveAll(dir) })
	cmd := exec.CommandContext(context.Background(), "go", "build", "-o", dir, "github.com/recado-dev/recado/cmd/recado")
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build recado: %w\n%s", err, output)
	}
	return exec.LookPath(filepath.Join(dir, "recado"))
})

// BuildBinary returns the path of the recado binary, built once for a package's tests.
func BuildBinary(t testing.TB) string {
	t.Helper()
	path, err := buildOnce()
	AssertNoError(t, err)
	return path
}

// RunRecado runs the recado binary in an empty directory, and waits for it to exit.
func RunRecado(t testing.TB, args ...string) (stdout, stderr string, exitCode int) {
	t.Helper()
	path := BuildBinary(t) // before the timeout starts, since it may have to be built
	ctx, cancel := context.WithTimeout(t.Context(), WaitTimeout)
	defer cancel()
	var out, errOut Buffer
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Dir = t.TempDir()
	cmd.Stdout = &out
	cmd.Stderr = &errOut
	if err := cmd.Run(); cmd.ProcessState == nil || ctx.Err() != nil {
		t.Fatalf("recado %s failed to start or timed out: %v\n%s", args, err, &errOut)
	}
	return out.String(), errOut.String(), cmd.ProcessState.ExitCode()
}

// Process is a running recado serve process.
type Process struct {
	Platform
	Output *Buffer
	cmd    *exec.Cmd
	exited chan struct{}
}

var listeningURLPattern = regexp.MustCompile(`listening.*url\W+(http://[^\s"]+)`)

// ParseListeningURL returns the URL in a server's "listening" log line, or "" if output has no such line.
func ParseListeningURL(output string) string {
	if match := listeningURLPattern.FindStringSubmatch(output); match != nil {
		return match[1]
	}
	return ""
}

// StartProcess runs recado serve with loopback allowed, and returns once it listens. It is killed when the test ends.
func StartProcess(t testing.TB, db Database, flags ...string) *Process {
	t.Helper()
	args := slices.Concat([]string{"serve", AllowLoopback}, db.Flags(), flags)
	return StartProcessWithCommand(t, exec.CommandContext(t.Context(), BuildBinary(t), args...))
}

// StartProcessWithCommand is StartProcess for a command that the test has set up itself.
func StartProcessWithCommand(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{Output: &Buffer{}, cmd: cmd, exited: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = p.Output, p.Output
	AssertNoError(t, cmd.Start())
	go func() {
		_ = cmd.Wait() // Process.Wait returns the exit code
		close(p.exited)
	}()
	t.Cleanup(func() {
		p.Kill()
		if t.Failed() {
			t.Logf("output of process %d:\n%s", p.PID(), p.Output.Tail())
		}
	})
	WaitUntil(t, "the server to listen", func() bool {
		select {
		case <-p.exited:
			t.Fatalf("the server exited: %s", p.Output)
		default:
		}
		return ParseListeningURL(p.Output.String()) != ""
	})
	p.Platform = NewPlatform(t, ParseListeningURL(p.Output.String()))
	return p
}

// PID returns the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Signal sends a signal, unless the process has ended.
func (p *Process) Signal(signal os.Signal) { _ = p.cmd.Process.Signal(signal) }

// Wait returns the exit code once the process has ended.
func (p *Process) Wait() int {
	<-p.exited
	return p.cmd.ProcessState.ExitCode()
}

// Kill sends SIGKILL and waits for the process to exit.
func (p *Process) Kill() {
	p.Signal(os.Kill)
	p.Wait()
}
