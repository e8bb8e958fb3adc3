//go:build linux

package faults_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/recado-dev/recado/internal/testkit"
)

// A killed process's writes stay in the page cache, so only a power failure reveals a missing sync on SQLite.
// This test traces the system calls instead.
func TestPublishSyncsEachEventBeforeIts202(t *testing.T) {
	t.Parallel()
	strace, trace := testkit.RequireProgram(t, "strace"), filepath.Join(t.TempDir(), "trace")
	if output, err := exec.CommandContext(t.Context(), strace, "-o", trace, "true").CombinedOutput(); err != nil {
		t.Skipf("processes may not be traced here: %s", output)
	}
	args := []string{
		"-D", "-f", "-y", "-s", "100000", "-e", "trace=write,pwrite64,fsync,fdatasync", "-o", trace,
		testkit.BuildBinary(t), "serve",
	}
	args = slices.Concat(args, testkit.NewSQLiteDatabase(t).Flags())
	server := testkit.StartProcessWithCommand(t, exec.CommandContext(t.Context(), strace, args...))
	acme := server.CreateWorkspace("acme")
	const publishCount = 20
	formatMarker := func(i int) string { return fmt.Sprintf("marker-%d-end", i) }
	for i := range publishCount {
		acme.Publish(M{"data": M{"text": formatMarker(i)}})
	}
	server.Signal(syscall.SIGTERM)
	server.Wait()
	text, err := os.ReadFile(trace)
	testkit.AssertNoError(t, err)

	// A line starts with its thread id. A call that another thread interrupts is finished on a later line.
	logWrite := regexp.MustCompile(`^\d+ +pwrite64\(\d+<[^>]*-wal>`)
	logSync := regexp.MustCompile(`^\d+ +f(data)?sync\(\d+<[^>]*-wal>`)
	acknowledged, written, synced, syncingThread := 0, false, false, ""
	for line := range strings.Lines(string(text)) {
		thread, _, _ := strings.Cut(line, " ")
		switch {
		case !written && logWrite.MatchString(line) && strings.Contains(line, formatMarker(acknowledged)):
			written, synced, syncingThread = true, false, ""
		case !synced && (logSync.MatchString(line) || thread == syncingThread):
			synced = strings.HasSuffix(line, "= 0\n")
			syncingThread = thread
			if synced {
				syncingThread = ""
			}
		case strings.Contains(line, `"HTTP/1.1 202 `):
			if !written || !synced {
				t.Fatalf("event %d was acknowledged with written = %v and synced = %v", acknowledged, written, synced)
			}
			acknowledged++
			written = false
		}
	}
	testkit.AssertEqual(t, "acknowledgements traced", acknowledged, publishCount)
}
