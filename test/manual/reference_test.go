package manual_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/alecthomas/kong"

	"github.com/recado-dev/recado/internal/server"
	"github.com/recado-dev/recado/internal/testkit"
)

func TestConfigurationHasEveryFlagAndItsDefault(t *testing.T) {
	rows := map[string][]string{}
	rowPattern := regexp.MustCompile("(?m)^\\| `--([a-z-]+)` \\|([^|]*)\\|(.*)")
	for _, row := range rowPattern.FindAllStringSubmatch(readManualPage(t, "configuration.md").text, -1) {
		rows[row[1]] = row
	}
	for _, flag := range kong.Must(&server.Settings{}, kong.NoDefaultHelp()).Model.Flags {
		switch row := rows[flag.Name]; {
		case row == nil:
			t.Errorf("configuration.md does not contain --%s", flag.Name)
		case strings.Trim(row[2], " `") != flag.Default:
			t.Errorf("--%s: the page says%sbut the default is %q", flag.Name, row[2], flag.Default)
		case strings.Contains(row[3], "*Secret.*") != flag.Tag.Has("secret"):
			t.Errorf("--%s: the page is wrong about whether it is a secret", flag.Name)
		}
		delete(rows, flag.Name)
	}
	for name := range rows {
		t.Errorf("configuration.md has --%s, which does not exist", name)
	}
}

func TestAPIPageListsEveryRouteAndError(t *testing.T) {
	p := readManualPage(t, "api.md")
	document := testkit.StartApp(t, testkit.NewSQLiteDatabase(t)).Get("/openapi.json").AssertStatus(http.StatusOK)

	paths, _ := document.Get("paths").(M)
	routes := 0
	for path := range paths {
		short := regexp.MustCompile(`^/(admin|api)/v1`).ReplaceAllString(path, "")
		if short == path {
			continue
		}
		var methods []string
		for _, method := range []string{"get", "post", "put", "patch", "delete"} {
			if document.Has("paths." + path + "." + method) {
				methods = append(methods, strings.ToUpper(method))
			}
		}
		p.assertContains(t, fmt.Sprintf("| `%s` | %s |", short, strings.Join(methods, " ")))
		routes++
	}
	testkit.AssertEqual(t, "route row count",
		len(regexp.MustCompile("(?m)^\\| `/.*` \\| [A-Z]{3}").FindAllString(p.text, -1)), routes)

	for _, code := range document.GetList("components.schemas.Error.properties.code.enum") {
		p.assertContains(t, "| `"+code.GetString("")+"` |")
	}
}
