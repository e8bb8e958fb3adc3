package outboxrelay

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"database/sql"
	"errors"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	sqlite "github.com/ncruces/go-sqlite3/driver"
)

const (
	connectTimeout = 5 * time.Second
	// One connection drains, and the others serve status queries.
	maxConnections = 3
	// Reconnecting follows a failover to a new primary, or a file that was replaced.
	connectionLifetime = 5 * time.Minute
)

// A comma or a space may be part of an address, so it separates two only before a scheme.
var addressSeparator = regexp.MustCompile(`(?i)[\s,]+((?:postgres|postgresql|mysql|mariadb)://|sqlite:)`)

// SplitAddresses returns the addresses in text, which has one on each line or separates them with commas or spaces.
func SplitAddresses(text string) (addresses []string) {
	for line := range strings.Lines(addressSeparator.ReplaceAllString(text, "\n$1")) {
		if line = strings.TrimSpace(line); line != "" {
			addresses = append(addresses, line)
		}
	}
	return addresses
}

// openTable connects only when the table is first used. Its errors never quote address, which may hold a password.
func openTable(address string, roots *x509.CertPool) (t *table, err error) {
	scheme, remainder, _ := strings.Cut(address, ":")
	switch strings.ToLower(scheme) {
	case "postgres", "postgresql":
		t, err = openServer(remainder, roots, openPostgres)
	case "mysql", "mariadb":
		t, err = openServer(remainder, roots, openMySQL)
	case "sqlite":
		t, err = openSQLite(strings.TrimPrefix(remainder, "//"))
	default:
		err = errors.New("expected postgres://user:password@host/database, " +
			"mysql://user:password@host/database or sqlite:PATH")
	}
	if err != nil {
		return nil, err
	}
	t.db.SetMaxOpenConns(maxConnections)
	t.db.SetConnMaxLifetime(connectionLifetime)
	return t, nil
}

// openServer first locates the end of the password, so that no part of it is parsed as a name and displayed.
func openServer(
	remainder string, roots *x509.CertPool, open func(string, *x509.CertPool) (*table, error),
) (*table, error) {
	remainder, ok := strings.CutPrefix(remainder, "//")
	if !ok {
		return nil, errors.New("expected // after the scheme, and then user:password@host/database")
	}
	if at := strings.LastIndex(remainder, "@"); at >= 0 {
		if strings.ContainsAny(remainder[:at], "/?#") {
			return nil, errors.New("cannot tell where the password ends; " +
				"in it write / as %2F, ? as %3F and # as %23, and after the host write @ as %40")
		}
		remainder = strings.ReplaceAll(remainder[:at], "@", "%40") + remainder[at:]
	}
	return open(remainder, roots)
}

func openPostgres(remainder string, roots *x509.CertPool) (*table, error) {
	config, err := pgx.ParseConfig("postgres://" + remainder)
	if err != nil {
		return nil, errors.New("expected postgres://user:password@host:port/database, with % written as %25; " +
			"check its parameters and the files that they name")
	}
	config.DefaultQueryExecMode = pgx.QueryExecModeExec // no prepared statements, for compatibility with poolers
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectTimeout)
	setDefaultRoots(config.TLSConfig, roots)
	for _, fallback := range config.Fallbacks {
		setDefaultRoots(fallback.TLSConfig, roots)
	}
	for name := range config.RuntimeParams {
		if strings.HasPrefix(name, "pool_") { // pgxpool options of --database, which may have the same URL
			delete(config.RuntimeParams, name)
		}
	}
	name := "postgres://" + config.User + "@" +
		net.JoinHostPort(config.Host, strconv.Itoa(int(config.Port))) + "/" + config.Database
	if schema := cmp.Or(config.RuntimeParams["search_path"], config.RuntimeParams["options"]); schema != "" {
		name += " (" + schema + ")"
	}
	return &table{dialect: postgresDialect, db: stdlib.OpenDB(*config), name: name}, nil
}

// setDefaultRoots keeps the roots of sslrootcert. It changes config in place, where pgx's verify-ca callback reads it.
func setDefaultRoots(config *tls.Config, roots *x509.CertPool) {
	if config != nil && config.RootCAs == nil {
		config.RootCAs = roots
	}
}

func openMySQL(remainder string, roots *x509.CertPool) (*table, error) {
	address, err := url.Parse("mysql://" + remainder)
	if err != nil || strings.Trim(address.Path, "/") == "" {
		return nil, errors.New("expected mysql://user:password@host:port/database, with % written as %25")
	}
	config := mysql.NewConfig()
	config.User = address.User.Username()
	config.DBName = strings.Trim(address.Path, "/")
	config.Passwd, _ = address.User.Password()
	config.Net = "tcp"
	config.Addr = net.JoinHostPort(cmp.Or(address.Hostname(), "localhost"), cmp.Or(address.Port(), "3306"))
	config.TLSConfig = "preferred"
	config.Timeout = connectTimeout
	config.Logger = &mysql.NopLogger{}
	config.InterpolateParams = true
	config.RejectReadOnly = true
	// Whatever the server's defaults are, text comes as UTF-8 and each statement sees the latest commit.
	config.Params = map[string]string{"autocommit": "1", "character_set_results": "utf8mb4"}
	// These guards reject the DELETE that joins a list of ids, and reads of a large backlog.
	config.Params["sql_safe_updates"], config.Params["sql_big_selects"] = "0", "1"
	for name, values := range address.Query() {
		switch name {
		case "tls":
			config.TLSConfig = values[0]
		case "socket":
			config.Net, config.Addr = "unix", values[0]
		case "charset", "collation", "parseTime", "loc": // common in an application's own URL, and of no effect here
		default:
			return nil, errors.New("a mysql:// URL takes only the parameters tls and socket")
		}
	}
	if config.TLSConfig == "true" {
		config.TLS = &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12} // the driver sets ServerName
	}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, errors.New("tls must be true, false, skip-verify or preferred")
	}
	name := "mysql://" + config.User + "@" + config.Addr + "/" + config.DBName
	return &table{dialect: mysqlDialect, db: sql.OpenDB(connector), name: name}, nil
}

// formatSQLiteURI escapes the whole path, which SQLite decodes and passes to the driver's VFS. In file:///C:/app.db
// that would be /C:/app.db, and only SQLite's own Windows VFS removes the slash.
func formatSQLiteURI(path string) string {
	return "file:" + url.PathEscape(path) + "?mode=rw" // a mistyped path must not become a new, empty database
}

func openSQLite(path string) (*table, error) {
	if path == "" {
		return nil, errors.New("expected the path of a file after sqlite:, such as sqlite:app.db")
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	db, err := sqlite.Open(formatSQLiteURI(path))
	if err != nil {
		return nil, err
	}
	host, _ := os.Hostname() // without it, nodes treat equal paths as the same file
	return &table{dialect: sqliteDialect, db: db, name: "sqlite:" + path, host: host}, nil
}
