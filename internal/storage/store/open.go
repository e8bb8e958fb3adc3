package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"

	"github.com/recado-dev/recado/internal/clock"
	"github.com/recado-dev/recado/internal/secrets"
	"github.com/recado-dev/recado/internal/storage/migrations"
	"github.com/recado-dev/recado/internal/storage/sqldb"
)

// erasableTables hold data that must be removed from SQLite's WAL once it is erased or deleted.
var erasableTables = []string{
	"events", "attempts", "workspaces", "members", "api_keys", "subscriptions", "audit",
}

// Options locates a database and its master key.
type Options struct {
	DataDir     string
	DatabaseURL string // if set, DataDir is not used

	MasterKey         *secrets.Key // if nil, the key file in DataDir is used, and generated for a new database
	PreviousMasterKey *secrets.Key

	Log *slog.Logger // reports the progress of migrations; may be nil
}

// Open opens the database for a server: it locks the data directory, migrates and decrypts the data key.
// Its errors tell the operator how to fix the problem.
func Open(ctx context.Context, options Options) (s *Store, err error) {
	if options.DatabaseURL != "" && options.MasterKey == nil {
		return nil, errors.New(
			"--database needs --master-key, the same on every node; generate one with: openssl rand -hex 32")
	}
	s = newStore()
	if options.DatabaseURL == "" {
		if err := checkWritableDirectory(options.DataDir); err != nil {
			return nil, err
		}
		s.unlockDataDir, err = LockDataDir(options.DataDir)
		if err != nil {
			return nil, err
		}
	}
	s.db, err = options.OpenDatabase(ctx)
	if err != nil {
		return nil, errors.Join(err, s.unlockDataDir())
	}
	err = migrations.Apply(ctx, s.db, migrations.Options{
		Log:           options.Log,
		DataDir:       options.DataDir,
		BeforeUpgrade: options.checkMasterKey,
		BeforeCommit:  func(conn sqldb.Conn) error { return s.loadDataKey(conn, options) },
	})
	if err != nil {
		return nil, errors.Join(options.AddErrorHint(err), s.Close())
	}
	return s, nil
}

// OpenWithoutMigrating opens an existing database, which a server may be using. It needs no master key, and so can read
// no secret. It does not migrate, because that server may be an older one: the caller's SQL must suit every schema
// version.
func OpenWithoutMigrating(ctx context.Context, options Options) (s *Store, err error) {
	if options.DatabaseURL == "" {
		if err := cmp.Or(RequireDatabaseFile(options.DataDir), checkWritableDirectory(options.DataDir)); err != nil {
			return nil, err
		}
	}
	s = newStore()
	s.db, err = options.OpenDatabase(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := options.RequireSchemaVersion(s.db.Read(ctx)); err != nil {
		return nil, errors.Join(options.AddErrorHint(err), s.Close())
	}
	return s, nil
}

func newStore() *Store {
	return &Store{
		unlockDataDir:     func() error { return nil },
		JobAdded:          clock.NewSignal(),
		NotificationAdded: clock.NewSignal(),
	}
}

// OpenDatabase opens the driver that the options select, without locking or migrating.
func (o Options) OpenDatabase(ctx context.Context) (sqldb.DB, error) {
	if o.DatabaseURL != "" {
		db, err := sqldb.OpenPostgres(ctx, o.DatabaseURL)
		if err != nil {
			return nil, fmt.Errorf("--database: %w", err)
		}
		return db, nil
	}
	db, err := sqldb.OpenSQLite(filepath.Join(o.DataDir, DatabaseFile), erasableTables...)
	if err != nil {
		if !errors.Is(err, ErrUnavailable) {
			err = fmt.Errorf("%w; check --data-dir, or restore a backup", err)
		}
		return nil, fmt.Errorf("open the database in %s: %w", o.DataDir, o.AddErrorHint(err))
	}
	return db, nil
}

// RequireSchemaVersion is migrations.GetVersion for a database that must have Recado's tables.
func (o Options) RequireSchemaVersion(conn sqldb.Conn) (int, error) {
	version, err := migrations.GetVersion(conn)
	switch {
	case err != nil || version > 0:
		return version, err
	case conn.Dialect() == sqldb.DialectPostgres:
		return 0, errors.New("that URL holds no Recado database; check --database")
	default:
		return 0, fmt.Errorf("%s holds no Recado database; check the directory", o.DataDir)
	}
}

// AddErrorHint appends what the operator should check to an ErrUnavailable, and returns other errors unchanged.
func (o Options) AddErrorHint(err error) error {
	switch {
	case !errors.Is(err, ErrUnavailable):
		return err
	case o.DatabaseURL != "":
		return fmt.Errorf("%w; check --database and that PostgreSQL is running", err)
	default:
		return fmt.Errorf("%w; check that --data-dir is writable and has free space", err)
	}
}
