//go:build unix

package testkit

import (
	"os"
	"os/exec"
	"syscall"
)

const nobodyUID = 65534

// DropPrivileges sets the working directory of cmd to dir. Database servers do not run as root, so under root it
// also runs cmd as the user nobody and makes that user the owner of dir.
func DropPrivileges(cmd *exec.Cmd, dir string) error {
	cmd.Dir = dir
	if os.Geteuid() != 0 {
		return nil
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobodyUID, Gid: nobodyUID}}
	return os.Chown(dir, nobodyUID, nobodyUID)
}
