package cli

import (
	"fmt"

	"github.com/recado-dev/recado/outbox"
)

type outboxCommand struct {
	Schema outboxSchema `cmd:"" help:"Print the SQL that creates the table recado_outbox."`
}

type outboxSchema struct {
	Dialect outbox.Dialect `arg:"" enum:"postgres,mysql,sqlite" help:"postgres, mysql (also for MariaDB) or sqlite."`
}

func (c *outboxSchema) Run() error {
	_, err := fmt.Print(c.Dialect.Schema())
	return err
}
