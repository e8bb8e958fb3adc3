// Package testkit runs real servers, databases and receivers on loopback, for tests.
package testkit

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"
)

// WaitTimeout bounds every wait for a condition. It detects hangs and is not a performance limit.
const WaitTimeout = 60 * time.Second

// leakTimeout is how long goroutines may take to exit after the last cleanup.
const leakTimeout = 5 * time.Second

var exitCleanups struct {
	sync.Mutex
	cleanups []func()
}

// Main runs a package's tests and the AtExit cleanups, and then fails if a goroutine is still running.
// Call it from TestMain.
func Main(m *testing.M) {
	exitCode := m.Run()
	for _, cleanup := range slices.Backward(exitCleanups.cleanups) {
		cleanup()
	}
	if exitCode == 0 { // a failed test may have skipped its own cleanup
		if err := findLeakedGoroutines(); err != nil {
			fmt.Fprintln(os.Stderr, "goroutine leak:", err)
			exitCode = 1
		}
	}
	os.Exit(exitCode)
}

// findLeakedGoroutines returns the stacks of the goroutines that are still running after leakTimeout.
// goleak's own retries take under a second in total, which is too short on a loaded machine.
func findLeakedGoroutines() error {
	for deadline := time.Now().Add(leakTimeout); ; {
		http.DefaultClient.CloseIdleConnections()
		if err := goleak.Find(); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}

// AtExit registers cleanup for Main to run after the last test.
func AtExit(cleanup func()) {
	exitCleanups.Lock()
	defer exitCleanups.Unlock()
	exitCleanups.cleanups = append(exitCleanups.cleanups, cleanup)
}

// RequireProgram returns the path that FindProgram finds, or calls SkipUnavailable.
func RequireProgram(t testing.TB, name string, patterns ...string) string {
	t.Helper()
	path, installed := FindProgram(name, patterns...)
	if !installed {
		SkipUnavailable(t, name+" is not installed")
	}
	return path
}

// FindProgram looks for an executable in PATH, and then by the glob patterns.
func FindProgram(name string, patterns ...string) (path string, installed bool) {
	if path, err := exec.LookPath(name); err == nil {
		return path, true
	}
	for _, pattern := range patterns {
		if found, _ := filepath.Glob(pattern); len(found) > 0 {
			return found[len(found)-1], true
		}
	}
	return "", false
}

// SkipUnavailable skips a test whose external dependency is missing, or fails it if RECADO_TEST_NO_SKIP is set.
func SkipUnavailable(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("RECADO_TEST_NO_SKIP") != "" {
		t.Fatal(reason)
	}
	t.Skip(reason)
}

// WaitUntil polls condition until it is true, and fails the test after WaitTimeout.
func WaitUntil(t testing.TB, description string, condition func() bool) {
	t.Helper()
	// The interval grows so that polling an API stays under its rate limit.
	deadline := time.Now().Add(WaitTimeout)
	for interval := time.Millisecond; !condition(); interval = min(2*interval, 25*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out after %v waiting for %s", WaitTimeout, description)
		}
		time.Sleep(interval)
	}
}

// FindFreePort returns a loopback port that nothing listens on, for a program that cannot be given port 0.
func FindFreePort() (int, error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return 0, err
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port, nil //nolint:forcetypeassert // it is a TCP listener
}

// AssertNoError fails the test if err is not nil.
func AssertNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// AssertEqual fails the test unless actual and expected are deeply equal. Both must have the same type.
func AssertEqual[T any](t testing.TB, description string, actual, expected T) {
	t.Helper()
	if !reflect.DeepEqual(actual, expected) {
		t.Fatalf("%s = %#v, expected %#v", description, actual, expected)
	}
}
