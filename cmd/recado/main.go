// Recado gives a platform's customers signed webhooks. See recado --help.
package main

import (
	"os"
	_ "time/tzdata" // for time zone names in filters and MySQL URLs: Windows and minimal images have no zoneinfo

	"github.com/recado-dev/recado/internal/cli"
)

// version is set for a release, with -ldflags "-X main.version=…".
var version string

func main() { os.Exit(cli.Run(version, os.Args[1:])) }
