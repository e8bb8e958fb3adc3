//go:build linux

package faults_test

import (
	"bufio"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/recado-dev/recado/internal/clock"
	"github.com/recado-dev/recado/internal/testkit"
)

// node is a server that is restarted whenever it exits, as under systemd.
type node struct {
	fixture      *fixture
	args         []string
	proxy        *testkit.TCPProxy // to PostgreSQL
	disconnectMu sync.Mutex        // held while the proxy is disconnected

	faultMu sync.Mutex // held by the fault that is acting on the process
	stop    func()     // stops it without a restart

	mu      sync.Mutex
	current *process // nil unless it is listening
}

// process is one run of a node.
type process struct {
	*os.Process
	url    string
	exited chan struct{}
}

func (f *fixture) newNode(db testkit.Database, outbox string) *node {
	flags := []string{
		testkit.BuildBinary(f.t), "serve", testkit.AllowLoopback, "--outbox=" + outbox, "--log-format=json",
		"--shutdown-timeout=3s", "--retention=" + retention.String(),
	}
	return &node{fixture: f, args: slices.Concat(flags, db.Flags())}
}

func (n *node) supervise() {
	ctx, cancel := context.WithCancel(n.fixture.t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		for clock.Sleep(ctx, 100*time.Millisecond) {
			n.runProcess(ctx)
		}
	})
	n.stop = func() {
		cancel()
		running.Wait()
	}
	n.fixture.t.Cleanup(n.stop)
}

// runProcess runs the process once. Startup may fail while the database is unavailable; any other failure is reported.
func (n *node) runProcess(ctx context.Context) {
	cmd := exec.CommandContext(ctx, n.args[0], n.args[1:]...)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = testkit.WaitTimeout
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	output, err := cmd.StderrPipe()
	if err != nil || cmd.Start() != nil {
		return
	}
	current := &process{Process: cmd.Process, exited: make(chan struct{})}
	var unstructuredOutput strings.Builder
	for lines := bufio.NewScanner(output); lines.Scan(); {
		var entry struct{ Level, Msg, URL string }
		switch {
		case json.Unmarshal(lines.Bytes(), &entry) != nil:
			unstructuredOutput.WriteString(lines.Text() + "\n")
		case entry.Level == "ERROR":
			n.fixture.checker.addViolation("no fault is logged at level ERROR", "%s", lines.Text())
		case entry.Msg == "listening":
			current.url = entry.URL
			n.setProcess(current)
		}
	}
	n.setProcess(nil)
	_ = cmd.Wait() // the exit code is checked below
	close(current.exited)
	const killed, startFailed = -1, 1
	if code := cmd.ProcessState.ExitCode(); code == startFailed && current.url == "" {
		n.fixture.checker.increment("starts that failed during a fault")
	} else if code != 0 && code != killed {
		n.fixture.checker.addViolation("a node exits only on a signal, and cleanly",
			"exit code %d: %.3000s", code, unstructuredOutput.String())
	}
}

func (n *node) setProcess(current *process) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.current = current
}

func (n *node) getProcess() *process {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.current
}

func (n *node) getURL() string {
	if current := n.getProcess(); current != nil {
		return current.url
	}
	return ""
}

// withProcess waits until the node is listening and no other fault is acting on it, and then calls action.
func (n *node) withProcess(action func(*process)) {
	n.faultMu.Lock()
	defer n.faultMu.Unlock()
	deadline := time.Now().Add(5 * testkit.WaitTimeout)
	for ; time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if current := n.getProcess(); current != nil {
			action(current)
			return
		}
	}
	n.fixture.checker.addViolation("the service recovers automatically", "a node does not start")
}

func (n *node) terminate(signal os.Signal) {
	n.withProcess(func(p *process) {
		_ = p.Signal(signal) // it fails only if the process has exited, which is reported
		select {
		case <-p.exited:
		case <-time.After(2 * testkit.WaitTimeout):
			n.fixture.checker.addViolation("a node exits on a signal", "process %d", p.Pid)
			_ = p.Signal(syscall.SIGQUIT) // prints its goroutine stacks
		}
	})
}

func (n *node) freeze(duration time.Duration) {
	n.withProcess(func(p *process) {
		_ = p.Signal(syscall.SIGSTOP)
		time.Sleep(duration)
		_ = p.Signal(syscall.SIGCONT)
	})
}

func (n *node) disconnect(duration time.Duration) {
	n.disconnectMu.Lock()
	defer n.disconnectMu.Unlock()
	n.proxy.Disconnect()
	time.Sleep(duration)
	n.proxy.Reconnect()
}
