package migrations

import (
	"embed"
	"fmt"
	"io/fs"
	"regexp"
	"strings"

	"github.com/recado-dev/recado/internal/storage/sqldb"
)

//go:embed */*.sql
var scriptFiles embed.FS

type script struct {
	name       string // such as "migrations/0002/1_pausing.sql"; the step name in the progress log
	statements []string
}

// GetLatestVersion returns the schema version that this program uses.
func GetLatestVersion() int {
	directories, _ := scriptFiles.ReadDir(".") // it is embedded
	return len(directories)
}

// loadScripts returns the scripts that migrate from the previous schema version to version.
func loadScripts(version int, dialect sqldb.Dialect) (scripts []script) {
	excludedSuffix := ".postgres.sql"
	if dialect == sqldb.DialectPostgres {
		excludedSuffix = ".sqlite.sql"
	}
	paths, _ := fs.Glob(scriptFiles, fmt.Sprintf("%04d/*.sql", version)) // the pattern is valid
	for _, path := range paths {
		if !strings.HasSuffix(path, excludedSuffix) {
			text, _ := scriptFiles.ReadFile(path) // it is embedded
			scripts = append(scripts, script{"migrations/" + path, splitStatements(string(text))})
		}
	}
	return scripts
}

// splitStatements splits at each semicolon that ends a line outside $$ quotes.
func splitStatements(script string) (statements []string) {
	for part := range strings.SplitAfterSeq(strings.TrimSpace(strings.ReplaceAll(script, "\r\n", "\n")), ";\n") {
		last := len(statements) - 1
		if last >= 0 && strings.Count(statements[last], "$$")%2 == 1 {
			statements[last] += part
		} else {
			statements = append(statements, part)
		}
	}
	return statements
}

var relationDefinition = regexp.MustCompile(`(?:CREATE (?:TABLE|VIEW|SEQUENCE)(?: IF NOT EXISTS)?|RENAME TO) (\w+)`)

// listOwnRelations returns the names of Recado's tables on PostgreSQL, where the schema may have others too.
func listOwnRelations() []string {
	names := []string{"schema_version"}
	for version := range GetLatestVersion() {
		for _, script := range loadScripts(version+1, sqldb.DialectPostgres) {
			for _, match := range relationDefinition.FindAllStringSubmatch(strings.Join(script.statements, ""), -1) {
				names = append(names, match[1])
			}
		}
	}
	return names
}
