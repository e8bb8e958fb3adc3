// Package behaviour_test checks user-visible behaviour through HTTP, against a running server on each database.
package behaviour_test

import (
	"testing"

	"github.com/recado-dev/recado/internal/testkit"
)

type M = testkit.M

func TestMain(m *testing.M) { testkit.Main(m) }
