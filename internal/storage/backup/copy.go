package backup

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/recado-dev/recado/internal/secrets"
	"github.com/recado-dev/recado/internal/storage/migrations"
	"github.com/recado-dev/recado/internal/storage/sqldb"
	"github.com/recado-dev/recado/internal/storage/store"
)

// A batch is sent to PostgreSQL when it reaches either limit.
const (
	maxBatchRows  = 2000
	maxBatchBytes = 4 << 20
)

// Nodes and leases describe processes, and the row of one that was killed on SQLite never expires.
const selectCopiedTables = `SELECT name FROM sqlite_schema
	WHERE type = 'table' AND name NOT LIKE 'sqlite%' AND name NOT IN ('schema_version', 'nodes', 'leases') ORDER BY name`

// CopyToPostgres copies the stopped installation or the backup in options.DataDir into the empty database at
// options.DatabaseURL, in one transaction, and leaves the directory unchanged. The copy has the latest schema version.
// Its master key is options.MasterKey or, if that is nil, the source's.
func CopyToPostgres(
	ctx context.Context, options store.Options, onTableCopied func(table string, rowCount int64),
) error {
	if err := store.RequireDatabaseFile(options.DataDir); err != nil {
		return err
	}
	isBackup := store.IsBackup(options.DataDir) // before opening, which can create a WAL
	file, err := openSource(options.DataDir)
	if err != nil {
		return fmt.Errorf("open the database in %s: %w", options.DataDir, err)
	}
	if isBackup { // a lock file would change it
		defer file.Close()
		return copyDatabase(ctx, file.Read(ctx), options, onTableCopied)
	}
	unlock, err := store.LockDataDir(options.DataDir)
	if err != nil {
		return errors.Join(fmt.Errorf("the server must be stopped for a copy: %w", err), file.Close())
	}
	defer unlock() //nolint:errcheck // the operating system releases the lock at exit
	defer file.Close()
	return copyDatabase(ctx, file.Read(ctx), options, onTableCopied)
}

func copyDatabase(
	ctx context.Context, source sqldb.Conn, options store.Options, onTableCopied func(string, int64),
) error {
	sourceVersion, err := options.RequireSchemaVersion(source)
	if err != nil {
		return err
	}
	encryptedKey, err := reencryptDataKey(source, options)
	if err != nil {
		return err
	}
	tables, err := sqldb.QueryColumn[string](source, selectCopiedTables)
	if err != nil {
		return err
	}

	target, err := options.OpenDatabase(ctx)
	if err != nil {
		return err
	}
	defer target.Close()
	progress, stopProgress := migrations.StartProgressLog(ctx, target, options.Log)
	defer stopProgress()
	return options.AddErrorHint(migrations.RunWithLock(ctx, target, progress, func(runner *migrations.Runner) error {
		if runner.Version > 0 {
			return errors.New("--database already holds a Recado installation; " +
				"copy into a new database, before any server has started on it")
		}
		// The rows are loaded at their own schema version, so that the later migrations convert them.
		if err := runner.MigrateTo(sourceVersion); err != nil {
			return err
		}
		for _, table := range tables {
			progress.SetActivity("copy in progress", "table", table)
			rowCount, err := copyTable(source, runner.Conn, table)
			if err != nil {
				return fmt.Errorf("copy the table %s: %w", table, err)
			}
			onTableCopied(table, rowCount)
		}
		if err := runner.MigrateTo(migrations.GetLatestVersion()); err != nil {
			return err
		}
		store.SaveEncryptedDataKey(runner.Conn, encryptedKey)
		progress.SetActivity("analyzing the copied tables")
		sqldb.QueueExec(runner.Conn, "ANALYZE "+strings.Join(tables, ", "))
		return nil
	}))
}

// reencryptDataKey decrypts the data key with any available master key, and returns it encrypted for the copy.
func reencryptDataKey(source sqldb.Conn, options store.Options) ([]byte, error) {
	encryptedKey, err := store.GetEncryptedDataKey(source)
	if err != nil {
		return nil, err
	}
	candidates := []*secrets.Key{options.MasterKey, options.PreviousMasterKey}
	if fileKey, err := store.ReadMasterKeyFile(options.DataDir); err == nil {
		candidates = append(candidates, &fileKey)
	}
	for _, candidate := range candidates {
		if candidate == nil {
			continue
		}
		if dataKey, err := store.DecryptDataKey(*candidate, encryptedKey); err == nil {
			if options.MasterKey != nil {
				encryptedKey = store.EncryptDataKey(*options.MasterKey, dataKey)
			}
			return encryptedKey, nil
		}
	}
	return nil, fmt.Errorf("no master key decrypts the database in %s; give the one that its server used as --master-key",
		options.DataDir)
}

// sourceColumn is a row of SQLite's table_info pragma.
type sourceColumn struct {
	name         string
	dataType     string
	isPrimaryKey bool
}

// formatCast returns the expression that converts an argument to the column's type. Every value is sent as bytes, so
// the same statement form handles any table and any NULL.
func (c *sourceColumn) formatCast(position int) string {
	if c.dataType == "BLOB" {
		return fmt.Sprintf("$%d", position)
	}
	postgresType := strings.Replace(c.dataType, "INTEGER", "BIGINT", 1)
	return fmt.Sprintf("CAST(convert_from($%d, 'UTF8') AS %s)", position, postgresType)
}

func encodeAsBytes(value any) []byte {
	switch value := value.(type) {
	case nil:
		return nil
	case []byte:
		return append([]byte{}, value...)
	default:
		return fmt.Append([]byte{}, value)
	}
}

func copyTable(source, target sqldb.Conn, table string) (rowCount int64, err error) {
	fields := func(c *sourceColumn) []any { return []any{&c.name, &c.dataType, &c.isPrimaryKey} }
	columns, err := sqldb.Query(source, fields, `SELECT name, type, pk FROM pragma_table_info($1)`, table)
	if err != nil {
		return 0, err
	}
	var names, casts []string
	var keyColumn string
	for i, c := range columns {
		names = append(names, c.name)
		casts = append(casts, c.formatCast(i+1))
		if c.isPrimaryKey {
			keyColumn = c.name
		}
	}
	columnList := strings.Join(names, ", ")
	insert := fmt.Sprintf("INSERT INTO %s (%s) VALUES (%s)", table, columnList, strings.Join(casts, ", "))

	sqldb.QueueExec(target, "TRUNCATE "+table) // a migration may have inserted rows that the source has too
	var batch [][]any
	var batchBytes int
	sendBatch := func() error {
		target.Queue(sqldb.NewBatch(insert, batch, func(values []any) []any { return values }))
		rowCount += int64(len(batch))
		batch, batchBytes = batch[:0], 0
		return target.Flush()
	}
	source.Queue(sqldb.Statement{SQL: "SELECT " + columnList + " FROM " + table, Scan: func(row sqldb.Row) error {
		values := make([]any, len(row))
		for i, value := range row {
			encoded := encodeAsBytes(value)
			values[i] = encoded
			batchBytes += len(encoded)
		}
		batch = append(batch, values)
		if len(batch) < maxBatchRows && batchBytes < maxBatchBytes {
			return nil
		}
		return sendBatch()
	}})
	if err := source.Flush(); err != nil {
		return 0, err
	}
	if err := sendBatch(); err != nil {
		return 0, err
	}

	// The sequence continues from the last generated key, not from the highest remaining one: keys are never reused.
	lastKey, err := sqldb.QueryScalar[int64](source, `SELECT seq FROM sqlite_sequence WHERE name = $1`, table)
	if err != nil {
		return 0, err
	}
	if lastKey > 0 {
		sqldb.QueueExec(target, `SELECT setval(pg_get_serial_sequence($1, $2), $3)`, table, keyColumn, lastKey)
	}
	return rowCount, target.Flush()
}
