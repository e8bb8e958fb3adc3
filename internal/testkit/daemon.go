package testkit

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strconv"
	"time"
)

// daemon is a server that runs in the foreground, in a temporary directory of its own.
type daemon struct {
	dir     string
	address string
	port    int
	cmd     *exec.Cmd
	output  Buffer
}

func newDaemon() (d *daemon, err error) {
	d = &daemon{}
	d.port, err = FindFreePort()
	if err != nil {
		return nil, err
	}
	d.address = net.JoinHostPort("127.0.0.1", strconv.Itoa(d.port))
	d.dir, err = os.MkdirTemp("", "recado-server")
	return d, err
}

func (d *daemon) start(program string, args ...string) error {
	d.cmd = exec.CommandContext(context.Background(), program, args...)
	d.cmd.Stdout, d.cmd.Stderr = &d.output, &d.output
	if err := DropPrivileges(d.cmd, d.dir); err != nil {
		return err
	}
	return d.cmd.Start()
}

func (d *daemon) waitUntilReady(checkReady func() error) error {
	for deadline := time.Now().Add(WaitTimeout); ; time.Sleep(25 * time.Millisecond) {
		if err := checkReady(); err == nil {
			return nil
		} else if time.Now().After(deadline) {
			return fmt.Errorf("%s did not start: %w\n%s", d.cmd.Path, err, d.output.Tail())
		}
	}
}

func (d *daemon) remove() {
	if d.cmd != nil && d.cmd.Process != nil {
		_ = d.cmd.Process.Kill()
		_ = d.cmd.Wait() // it reports the kill
	}
	_ = os.RemoveAll(d.dir)
}
