package operations_test

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/testkit"
)

// describeFiles returns the mode and the modification time of a directory and of each file, with the file's hash.
func describeFiles(t *testing.T, dir string) (descriptions []string) {
	t.Helper()
	testkit.AssertNoError(t, filepath.Walk(dir, func(path string, info os.FileInfo, err error) error {
		if err == nil {
			content, _ := os.ReadFile(path) // fails for a directory
			descriptions = append(descriptions,
				fmt.Sprintf("%s %v %v %x", path, info.Mode(), info.ModTime(), sha256.Sum256(content)))
		}
		return err
	}))
	return descriptions
}

// createBackup returns a backup that has the workspace acme with one event, and the directory that it was made from.
func createBackup(t *testing.T) (backup, live testkit.Database) {
	t.Helper()
	live, backup = testkit.NewSQLiteDatabase(t), testkit.NewSQLiteDatabase(t)
	app := testkit.StartApp(t, live)
	app.CreateWorkspace("acme").Publish()
	app.Stop()
	runSuccessfully(t, "backup", backup.Dir, "--data-dir="+live.Dir)
	return backup, live
}

func loadReleasedBackup(t *testing.T) testkit.Database {
	t.Helper()
	backup := testkit.NewSQLiteDatabase(t)
	loadFixture(t, "testdata/format1-unfinished/backup", backup)
	keyFile := filepath.Join(backup.Dir, store.MasterKeyFile)
	testkit.AssertNoError(t, os.WriteFile(keyFile, []byte(testkit.MasterKey+"\n"), 0o600))
	return backup
}

func TestBackupIsChangedByNoCommand(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"new", "released"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			backup := loadReleasedBackup(t)
			if name == "new" {
				backup, _ = createBackup(t)
			}
			filesBefore, source := describeFiles(t, backup.Dir), "--data-dir="+backup.Dir

			assertCommandFails(t, "recado restore "+backup.Dir+" --data-dir", buildServeArgs(backup)...)
			assertCommandFails(t, "recado restore", "admin-key", "create", source)
			runSuccessfully(t, "backup", t.TempDir(), source)
			runSuccessfully(t, "copy", source, "--database="+testkit.CreatePostgresSchema(t))
			restored := testkit.NewSQLiteDatabase(t)
			runSuccessfully(t, "restore", backup.Dir, "--data-dir="+restored.Dir)
			app, tables := testkit.StartApp(t, restored), restored.Open(t)
			app.Get("/admin/v1/workspaces/acme").AssertStatus(http.StatusOK)
			testkit.WaitUntil(t, "retention to delete events", func() bool {
				app.Clock.Advance(31 * 24 * time.Hour)
				return testkit.QueryCount(t, tables, `SELECT max(pruned) FROM counters`) > 0
			})
			testkit.AssertEqual(t, "the backup's files", describeFiles(t, backup.Dir), filesBefore)
		})
	}
}

func TestHandCopiedDataDirectoryOpens(t *testing.T) {
	t.Parallel()
	_, latest := createBackup(t)
	servedBackup := loadReleasedBackup(t)
	testkit.AssertNoError(t, servedBackup.Connect(t).Close()) // opens it as a server of version 1 did
	for _, db := range []testkit.Database{latest, servedBackup} {
		testkit.AssertNoError(t, os.RemoveAll(filepath.Join(db.Dir, "lock")))
		testkit.StartApp(t, db).Get("/admin/v1/workspaces/acme").AssertStatus(http.StatusOK)
	}
}

func TestRestoreReadsReadOnlyBackup(t *testing.T) {
	t.Parallel()
	backup, _ := createBackup(t)
	binary, err := os.ReadFile(testkit.BuildBinary(t))
	testkit.AssertNoError(t, err)
	// Root ignores file modes, so the command runs as another user, who cannot enter t.TempDir.
	dir, err := os.MkdirTemp("", "recado-restore") //nolint:usetesting // see above
	testkit.AssertNoError(t, err)
	readOnlyDir := filepath.Join(dir, "backup")
	t.Cleanup(func() { testkit.AssertNoError(t, errors.Join(os.Chmod(readOnlyDir, 0o700), os.RemoveAll(dir))) })
	testkit.AssertNoError(t, os.CopyFS(readOnlyDir, os.DirFS(backup.Dir)))
	for name, mode := range map[string]os.FileMode{store.DatabaseFile: 0o444, store.MasterKeyFile: 0o444, "": 0o555} {
		testkit.AssertNoError(t, os.Chmod(filepath.Join(readOnlyDir, name), mode))
	}
	syscall.ForkLock.RLock() // a concurrent fork would inherit the open file, and executing it would fail
	err = os.WriteFile(filepath.Join(dir, "recado"), binary, 0o755)
	syscall.ForkLock.RUnlock()
	testkit.AssertNoError(t, err)

	cmd := exec.CommandContext(t.Context(), filepath.Join(dir, "recado"), "restore", "backup")
	testkit.AssertNoError(t, testkit.DropPrivileges(cmd, dir))
	assertContains(t, testkit.RunCommand(t, cmd), "with its master key")
	testkit.StartApp(t, testkit.Database{Dir: filepath.Join(dir, "recado-data")}).CreateWorkspace("acme").Publish()
}

func TestRestoreOverwritesNothing(t *testing.T) {
	t.Parallel()
	backup, live := createBackup(t)
	for _, dir := range []string{live.Dir, backup.Dir} {
		filesBefore := describeFiles(t, dir)
		assertCommandFails(t, "is not empty", "restore", backup.Dir, "--data-dir="+dir)
		testkit.AssertEqual(t, "the target's files", describeFiles(t, dir), filesBefore)
	}
	lockedDir := t.TempDir()
	lock := flock.New(filepath.Join(lockedDir, "lock"))
	testkit.AssertNoError(t, lock.Lock())
	defer lock.Close()
	assertCommandFails(t, "another recado is using", "restore", backup.Dir, "--data-dir="+lockedDir)
	assertCommandFails(t, "that recado backup made", "restore", t.TempDir(), "--data-dir="+t.TempDir())
}

func TestRestoreIncludesWALOfKilledServer(t *testing.T) {
	t.Parallel()
	source, restored := testkit.NewSQLiteDatabase(t), testkit.NewSQLiteDatabase(t)
	server := testkit.StartProcess(t, source)
	server.CreateWorkspace("acme")
	assertCommandFails(t, "use recado backup", "restore", source.Dir, "--data-dir="+restored.Dir)
	server.Kill()
	filesBefore := describeFiles(t, source.Dir)
	runSuccessfully(t, "restore", source.Dir, "--data-dir="+restored.Dir)
	testkit.AssertEqual(t, "the source's files", describeFiles(t, source.Dir), filesBefore)
	testkit.StartApp(t, restored).Get("/admin/v1/workspaces/acme").AssertStatus(http.StatusOK)
}

func TestRestoreFailureLeavesNoDatabase(t *testing.T) {
	t.Parallel()
	backup, _ := createBackup(t)
	corrupt, restored := testkit.NewSQLiteDatabase(t), testkit.NewSQLiteDatabase(t)
	testkit.AssertNoError(t, os.CopyFS(corrupt.Dir, os.DirFS(backup.Dir)))
	file, err := os.OpenFile(filepath.Join(corrupt.Dir, store.DatabaseFile), os.O_WRONLY, 0)
	testkit.AssertNoError(t, err)
	_, err = file.WriteAt(make([]byte, 4096), 20*4096)
	testkit.AssertNoError(t, errors.Join(err, file.Close()))
	assertCommandFails(t, "check the backup", "restore", corrupt.Dir, "--data-dir="+restored.Dir)
	entries, err := os.ReadDir(restored.Dir)
	testkit.AssertNoError(t, err)
	testkit.AssertEqual(t, "remaining files", len(entries), 1)
	testkit.AssertEqual(t, "name of the remaining file", entries[0].Name(), "lock")
	testkit.AssertEqual(t, "the remaining file is regular", entries[0].Type().IsRegular(), true)

	// This is what a restore leaves if it is killed before its last step.
	testkit.AssertNoError(t, os.CopyFS(filepath.Join(restored.Dir, "unfinished-restore"), os.DirFS(backup.Dir)))
	testkit.AssertNoError(t, os.WriteFile(filepath.Join(restored.Dir, store.MasterKeyFile), []byte(otherMasterKey), 0o600))
	assertCommandFails(t, "run recado restore again", buildServeArgs(restored)...)
	runSuccessfully(t, "restore", backup.Dir, "--data-dir="+restored.Dir)
	testkit.StartApp(t, restored).Get("/admin/v1/workspaces/acme").AssertStatus(http.StatusOK)
}
