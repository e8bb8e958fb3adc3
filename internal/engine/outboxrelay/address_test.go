package outboxrelay

import (
	"net/url"
	"slices"
	"strings"
	"testing"
)

func TestSplitAddresses(t *testing.T) {
	expected := []string{"postgres://app:a,b@one:5432,two:5432/app", "mysql://app@db/app", "sqlite:my app, old.db"}
	for _, separator := range []string{"\n", "\r\n\r\n", ",", " ", " , "} {
		if actual := SplitAddresses(" " + strings.Join(expected, separator) + "\n"); !slices.Equal(actual, expected) {
			t.Errorf("separator %q: %q", separator, actual)
		}
	}
}

func TestTableNameOmitsPassword(t *testing.T) {
	for address, expected := range map[string]string{
		"postgres://app:s3cret@db:5432/shop?sslmode=disable":     "postgres://app@db:5432/shop",
		"POSTGRESQL://app:p@s3cret@db:5432/shop":                 "postgres://app@db:5432/shop",
		"postgres://app@db:5432/shop?password=s3cret":            "postgres://app@db:5432/shop",
		"postgres://app:s3cret@db:5432/shop?search_path=billing": "postgres://app@db:5432/shop (billing)",
		"mysql://app:p@s3cret,%2F@db/shop?charset=latin1":        "mysql://app@db:3306/shop",
		"mariadb://app:s3cret@[::1]:3307/shop?tls=true":          "mysql://app@[::1]:3307/shop",
	} {
		table, err := openTable(address, nil)
		if err != nil {
			t.Fatalf("%s: %v", address, err)
		}
		table.db.Close()
		if table.name != expected {
			t.Errorf("%s is named %s, expected %s", address, table.name, expected)
		}
	}
}

func TestOpenTableErrorsOmitTheAddress(t *testing.T) {
	for address, expected := range map[string]string{
		"app:s3cret@tcp(db:3306)/shop":          "mysql://user:password@host/database",
		"host=db password=s3cret":               "postgres://user:password@host/database",
		"postgres:app:s3cret@db/shop":           "expected //",
		"postgres://app:12/s3cret@db/shop":      "%2F",
		"mysql://app:p@ss#s3cret@db/shop":       "%23",
		"mysql://app:s3cret%@db/shop":           "%25",
		"postgres://app:s3cret@db:port/shop":    "host:port",
		"mysql://app:s3cret@db":                 "/database",
		"mysql://app@db/shop?password=s3cret":   "tls and socket",
		"mysql://app:s3cret@db/shop?tls=s3cret": "tls must be",
		"sqlite:":                               "path of a file",
	} {
		_, err := openTable(address, nil)
		if err == nil || !strings.Contains(err.Error(), expected) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s: %v, expected it to mention %s", address, err, expected)
		}
	}
}

// sqlite3ParseUri drops "file:" and an authority that starts with //, ends the path at ? or #, and decodes %HH.
func TestFormatSQLiteURIPreservesThePath(t *testing.T) {
	for _, path := range []string{
		`C:\data\my app.db`, `C:/data/app.db`, `\\host\share\app.db`, `\\?\C:\app.db`, `/srv/100% #1?ñ.db`,
	} {
		uri := formatSQLiteURI(path)
		if _, err := url.Parse(uri); err != nil { // as the driver does
			t.Errorf("%s: %v", path, err)
		}
		escaped, query, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(uri, "file:"), "//"), "?")
		if decoded, _ := url.PathUnescape(escaped); decoded != path || query != "mode=rw" || strings.Contains(uri, "#") {
			t.Errorf("%s opens %s, expected %s", uri, decoded, path)
		}
	}
}
