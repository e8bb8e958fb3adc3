//go:build !unix

package testkit

import "os/exec"

// DropPrivileges sets the working directory of cmd to dir. Only Unix needs a change of user.
func DropPrivileges(cmd *exec.Cmd, dir string) error {
	cmd.Dir = dir
	return nil
}
